#pragma once

#include <optional>

#include "offload/transport/upload_pipe.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// A download is judged in windows of whole lines. Threads share a window's chunks, add them up, and
// keep them in their caches until it and all earlier windows have been accepted. Then each writes
// its own. So what has been written is always a run of whole lines from the start of the job.
class DownloadPipe final : public Pipe {
 public:
  DownloadPipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline,
               int copy_threads, UploadPipe& uploads)
      : Pipe(Direction::down, channel, shared_memory, pipeline, copy_threads), uploads_(uploads) {}

  // Forgets the last job, which must have finished.
  void begin_job(bool flushes_subnormals);

  void push(const Transfer& transfer, const Region& region);

  // Copies one chunk or more, if the worker has brought their window.
  bool copy_chunk();

  // Of the first window that was not accepted. The rest of the job is dropped from there on.
  Verdict verdict() const { return verdict_; }

  // The floating-point flags that this job's downloads have raised.
  int raised_flags() const { return raised_flags_; }

  // A running count. Once drained or closed, all these elements have been written.
  Index elements_accepted() const { return elements_accepted_; }

 private:
  struct Download : Pushed {
    Index uploads_before;  // The position that the uploads had when it was pushed.
  };
  struct Window {
    std::shared_ptr<const Download> download;
    Range lines;
    Index chunk_lines = 0;
    bool is_written_first = false;
    MatrixView in_ring;
    Index lines_to_add = 0;
    std::optional<Verdict> verdict;

    Index position() const { return download->position_of(0, lines.begin); }
  };
  struct Claim {
    Chunk chunk;
    Index window_number;
    std::shared_ptr<const Download> download;
  };

  Window& window(Index number) { return windows_[number % std::ssize(windows_)]; }
  bool open_window(Index limit);
  Claim claim();
  void copy(const Claim& own, bool is_written_first);
  void judge(Index number);
  template <class Condition>
  void await(Condition is_met);

  UploadPipe& uploads_;
  bool flushes_subnormals_ = false;
  std::atomic<Verdict> verdict_ = Verdict::right;
  std::atomic<int> raised_flags_ = 0;
  std::atomic<Index> elements_accepted_ = 0;

  std::deque<std::shared_ptr<const Download>> waiting_;
  Index next_line_ = 0;  // Of the first waiting download.
  std::array<Window, 128> windows_;
  bool is_handing_out_window_ = false;  // The last that was opened.

  // These count windows. Each but the first counts those that have no unfinished one before them.
  Index opened_ = 0;
  std::atomic<Index> added_ = 0, judged_ = 0;
  std::atomic<Index> first_dropped_ = INT64_MAX;
};

}  // namespace offblas
