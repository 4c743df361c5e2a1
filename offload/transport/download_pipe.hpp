#pragma once

#include <optional>

#include "offload/transport/upload_pipe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Checks results as they arrive from the device, and copies them into the caller's memory. A
// download is judged in windows: runs of whole lines (columns or rows, whichever are contiguous)
// that are accepted or rejected together. Copy threads divide a window into chunks, sum their
// chunks for the check, and keep them in cache until that window and all earlier ones have been
// accepted. Each thread then writes its own chunks. The accepted output is therefore always a run
// of whole lines from the start of the job, and the host can resume after it.
class DownloadPipe final : public Pipe {
 public:
  DownloadPipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline,
               int copy_threads, UploadPipe& uploads)
      : Pipe(Direction::down, channel, shared_memory, pipeline, copy_threads), uploads_(uploads) {}

  // Resets the state for a new job (one offloaded call). The previous job must have finished.
  // `flushes_subnormals` says whether the device's kernels treat subnormal numbers as zero.
  void begin_job(bool flushes_subnormals);

  // Queues a download from `region` of device memory to the host matrix in `transfer`.
  void push(const Transfer& transfer, const Region& region);

  // Checks and copies at least one chunk, if the worker has delivered enough data. Returns false if
  // there was nothing to do. Any number of threads may call this at once.
  bool copy_chunk();

  // The verdict on the first window of lines that its check rejected, or `right` if none was. The
  // rest of the job's results are discarded from that window on.
  Verdict verdict() const { return verdict_; }

  // The floating-point exception flags (FE_OVERFLOW and so on) that were raised while adding beta *
  // C to this job's results.
  int raised_flags() const { return raised_flags_; }

  // The number of result elements that have passed their check, summed over all jobs. Once the pipe
  // is drained or closed, all of them have also been written to the caller's memory.
  Index elements_accepted() const { return elements_accepted_; }

 private:
  struct Download : QueuedTransfer {
    // The end of the upload stream, in bytes, at the time when this download was queued. The
    // download waits until the uploads have been copied that far.
    Index uploads_before;
  };

  // Consecutive lines of one download that are accepted or rejected together.
  struct Window {
    std::shared_ptr<const Download> download;
    Range lines;

    // The number of lines that one thread takes at a time.
    Index chunk_lines = 0;

    // Whether the lines are written to their destination before the verdict. That is allowed if
    // there is no check, or if the host could recompute the lines without their old values.
    bool is_written_first = false;

    // The window's values in the ring, the staging buffer that is shared with the worker.
    MatrixView in_ring{};

    // The lines that no thread has finished summing yet. The thread that brings this count to zero
    // judges the window.
    Index lines_to_sum = 0;
    std::optional<Verdict> verdict{};

    // The byte position in the download stream at which the window begins.
    Index position() const { return download->position_of(0, lines.begin); }
  };

  // A chunk that one thread has taken. The claim keeps the chunk's download alive.
  struct Claim {
    Chunk chunk;
    Index window_number;
    std::shared_ptr<const Download> download;
  };

  // Windows are numbered consecutively, and are stored in a circular array.
  Window& window(Index number) { return windows_[number % std::ssize(windows_)]; }

  // Starts the next window, if the worker has delivered the data that it needs. `limit` is the byte
  // position that the worker has reached. The lock must be held.
  bool open_window(Index limit);

  // Takes the next chunk of the newest window. The lock must be held.
  Claim claim_chunk();

  // Sums a chunk for the check, writes it to its destination unless its window is rejected, and
  // frees its space in the ring buffer. The lock must not be held.
  void process_chunk(const Claim& claimed, bool is_written_first);

  // Runs the check on a window whose lines have all been summed, and then accepts or rejects, in
  // order, all windows that have a verdict.
  void judge(Index number);

  UploadPipe& uploads_;
  bool flushes_subnormals_ = false;
  std::atomic<Verdict> verdict_ = Verdict::right;
  std::atomic<int> raised_flags_ = 0;
  std::atomic<Index> elements_accepted_ = 0;

  // The downloads that still have lines which no thread has taken, oldest first.
  std::deque<std::shared_ptr<const Download>> waiting_;

  // The first line of `waiting_.front()` that no thread has taken yet.
  Index next_line_ = 0;
  std::array<Window, 128> windows_;

  // Whether the newest window still has chunks that no thread has taken.
  bool is_handing_out_window_ = false;

  // The number of windows that have been started since the pipe was made.
  Index opened_ = 0;

  // All windows numbered below `summed_` have been summed completely, and all below `judged_` have
  // been accepted or rejected. Later windows may have finished out of order.
  std::atomic<Index> summed_ = 0, judged_ = 0;

  // The number of this job's first window that failed its check, or INT64_MAX if none has.
  std::atomic<Index> first_rejected_ = INT64_MAX;
};

}  // namespace offblas
