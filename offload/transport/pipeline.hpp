#pragma once

#include "offload/protocol/steps.hpp"
#include "offload/transport/copy_threads.hpp"
#include "offload/transport/download_pipe.hpp"
#include "offload/transport/first_touch.hpp"
#include "offload/transport/worker_connection.hpp"

namespace offblas {

// Runs the steps of an offloaded call: it sends commands to the worker (the process that runs the
// OpenCL driver), and moves their data through the shared ring buffers. Whenever the calling thread
// has to wait, it copies data like any copy thread. Every member function that waits may throw
// DeviceFault, and calls `abandon` first.
class Pipeline final : public Steps {
 public:
  // Has the worker open the device, and starts the copy threads. `copy_threads` includes the
  // calling thread.
  Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads);

  // Starts a job (one offloaded call), and activates as many copy threads as its volume of data
  // repays. `resident_bytes` of the operands are on the device already.
  void begin(std::span<const Work> work, double resident_bytes = 0);

  // Adds the magnitudes of the job's resident operands, which no upload will report, to `inputs`.
  void note_resident_inputs(const OperandMagnitudes& inputs) { uploads_.add_magnitudes(inputs); }

  // Waits until the uploads so far have read the caller's memory.
  void await_uploads();

  // Lets copy threads that have nothing to copy allocate the physical pages of a result matrix
  // before its data arrives.
  void expect_result(const MatrixView& result) { loop_.begin(first_touch(result)); }

  // Gives downloads priority over uploads for the current job. A job whose result overwrites an
  // operand (trmm, trsm) downloads as fast as it uploads, so its downloads would pile up if they
  // came second.
  void favour_downloads() { favours_downloads_ = true; }

  void upload(const Transfer& from, const Region& to) override;
  void run(const Command& command) override;
  void download(const Region& from, const Transfer& to) override;
  Index download_ticket() const override { return downloads_.pushed(); }
  void await_download(Index ticket) override;
  Magnitudes await_inputs() override;
  bool is_identity(const MatrixView& matrix) override;
  void for_each(Index iterations, const std::function<void(Index)>& body) override;
  Index window_bytes() const override { return parameters_.ring_bytes / 4; }

  // Waits until every command so far has completed and every download has been copied.
  void finish();

  // Has the worker build a kernel variant (a kernel with one set of tuning parameters) and test it
  // on known answers. The wait uses the profile's separate deadline for builds.
  void prepare(const command::Prepare& variant);

  // Whether the multiply kernel that was last prepared for this precision treats subnormal numbers
  // as zero.
  bool flushes_subnormals(Precision precision) const {
    return flushes_subnormals_[index_of(precision)];
  }

  // The range of absolute values in the operands A and B that the job has uploaded. Like `verdict`
  // and `raised_flags`, this is valid once the job has finished.
  OperandMagnitudes inputs(const Problem& problem) {
    return uploads_.magnitudes_before(INT64_MAX, problem);
  }
  Verdict verdict() const { return downloads_.verdict(); }
  int raised_flags() const { return downloads_.raised_flags(); }

  // Stops all copying after a fault. Returns once no copy thread touches the caller's memory.
  void abandon();

  // The number of result elements written to callers' memory, summed over all jobs. The count is
  // exact after `finish` or `abandon`.
  Index elements_delivered() const { return downloads_.elements_accepted(); }

 private:
  // The public constructor delegates here, so that `memory`, the file descriptor of the ring
  // buffers, stays open until both pipes have mapped it.
  Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads,
           const Descriptor& memory);

  // How long a waiting thread polls before it sleeps.
  std::chrono::microseconds spin() const {
    return std::chrono::microseconds(parameters_.spin_microseconds);
  }

  // The number of commands that the worker reports as finished.
  Index completed() const { return std::max<Index>(0, channel_.completed); }

  // Activates up to `helpers` copy threads in addition to the calling thread, within the configured
  // limits.
  void activate_helpers(double helpers);

  // Copies one chunk of a download, and wakes the calling thread if that may end its wait. Returns
  // false if no chunk was ready.
  bool copy_download();

  // Does one piece of a copy thread's work: a chunk of an upload or a download, or an iteration of
  // the shared loop. Returns false if there was nothing to do.
  bool copy_chunk();

  // Works as a copy thread until `is_met()` holds. Throws DeviceFault if a result is wrong, or the
  // worker dies or makes no progress for `deadline_seconds` (by default, the profile's deadline).
  template <class Condition>
  void copy_until(Condition is_met, std::optional<int> deadline_seconds = std::nullopt);

  WorkerConnection& worker_;
  Channel& channel_;
  PipelineParameters parameters_;

  // The most threads that may copy, including the calling thread.
  int thread_count_;

  // The number of commands sent to the worker. It starts at one, for the command that opened the
  // device.
  Index submitted_ = 1;
  PerPrecision<bool> flushes_subnormals_{};
  std::atomic<bool> favours_downloads_ = false;

  // The byte position in the download stream that the calling thread is waiting for, or INT64_MAX
  // if it waits for none.
  std::atomic<Index> awaited_ticket_ = INT64_MAX;
  SharedLoop loop_;
  UploadPipe uploads_;
  DownloadPipe downloads_;
  CopyThreads copy_threads_;
};

}  // namespace offblas
