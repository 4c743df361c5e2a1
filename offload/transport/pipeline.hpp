#pragma once

#include "offload/protocol/steps.hpp"
#include "offload/transport/copy_threads.hpp"
#include "offload/transport/download_pipe.hpp"
#include "offload/transport/first_touch.hpp"
#include "offload/transport/worker_connection.hpp"

namespace offblas {

// Feeds steps to the worker, and their data through the rings. Whenever the calling thread has to
// wait, it copies like any copy thread. Every waiting member throws DeviceFault, after `abandon`.
class Pipeline final : public Steps {
 public:
  // Opens the device.
  Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads);

  // Suits the copy threads to the job whose steps follow.
  void begin(std::span<const Work> work);

  // Has the pages of a result allocated while the copy threads have nothing else to do.
  void expect_result(const MatrixView& result) { loop_.begin(first_touch(result)); }

  // For a job whose result replaces an operand. Its downloads keep pace with its uploads, and would
  // pile up if they came second.
  void favour_downloads() { favours_downloads_ = true; }

  void upload(const Transfer& from, const Region& to) override;
  void run(const Command& command) override;
  void download(const Region& from, const Transfer& to) override;
  Index download_ticket() const override { return downloads_.pushed(); }
  void await_download(Index ticket) override;
  Magnitudes await_inputs() override;
  bool is_identity(const MatrixView& matrix) override;
  void for_each(Index turns, const std::function<void(Index)>& body) override;
  Index window_bytes() const override { return parameters_.ring_bytes / 4; }

  // Waits for every step so far.
  void finish();

  // Builds and qualifies a variant, under a deadline of its own.
  void prepare(const command::Prepare& variant);

  bool flushes_subnormals(Precision precision) const {
    return flushes_subnormals_[index_of(precision)];
  }

  // These describe the job, once it has finished.
  OperandMagnitudes inputs(const Problem& problem) {
    return uploads_.magnitudes_before(INT64_MAX, problem);
  }
  Verdict verdict() const { return downloads_.verdict(); }
  int raised_flags() const { return downloads_.raised_flags(); }

  // After a fault: returns once no copy thread touches the caller's memory.
  void abandon();

  // A running count of the elements written to callers' memory, exact after finish or abandon.
  Index elements_delivered() const { return downloads_.elements_accepted(); }

 private:
  Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads,
           const Descriptor& memory);

  std::chrono::microseconds spin() const {
    return std::chrono::microseconds(parameters_.spin_microseconds);
  }
  Index completed() const { return std::max<Index>(0, channel_.completed); }
  void employ_at_most(double helpers);  // Beside the calling thread.
  bool copy_download();
  bool copy_chunk();
  template <class Condition>
  void copy_until(Condition is_met, int deadline_seconds);

  WorkerConnection& worker_;
  Channel& channel_;
  PipelineParameters parameters_;
  int thread_count_;     // The calling thread is one.
  Index submitted_ = 1;  // The first command opened the device.
  PerPrecision<bool> flushes_subnormals_{};
  std::atomic<bool> favours_downloads_ = false;
  std::atomic<Index> awaited_ticket_ = INT64_MAX;
  SharedLoop loop_;
  UploadPipe uploads_;
  DownloadPipe downloads_;
  CopyThreads copy_threads_;
};

}  // namespace offblas
