#pragma once

#include "offload/client/first_touch.hpp"
#include "offload/client/lanes.hpp"
#include "offload/client/pipe.hpp"
#include "offload/client/steps.hpp"
#include "offload/client/worker_process.hpp"

namespace offblas {

// Feeds steps to the worker, and their data through the rings. Whenever the calling thread has to
// wait, it copies like any lane. Every waiting member throws DeviceFault, after `abandon`.
class Pipeline final : public Steps {
 public:
  // Opens the device.
  Pipeline(WorkerProcess& worker, const command::Open& device, int lanes);

  // Suits the lanes to the job whose steps follow.
  void begin(Job job);

  void upload(const MatrixView& from, const Region& to) override;
  void run(const Command& command) override;
  void download(const Region& from, const Problem& problem, const Delivery& tile) override;
  Index whole_download_bytes() const override {
    return parameters_.is_direct ? kMostSharedBytes : parameters_.transfer_bytes;
  }

  // A download without a check. Each column is written whole or not at all.
  void fetch(const Region& from, const MatrixView& to);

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
  bool has_left_tiles_to_host() const { return downloads_.is_dropping(); }
  int raised_flags() const { return downloads_.raised_flags(); }

  // After a fault: returns once no lane touches the caller's memory.
  void abandon();

  // A running count of the elements written to callers' memory, exact after finish or abandon.
  Index elements_delivered() { return downloads_.elements_handed_out(); }

 private:
  Pipeline(WorkerProcess& worker, const command::Open& device, int lanes,
           const GuardedDescriptor& memory);

  std::chrono::microseconds spin() const {
    return std::chrono::microseconds(parameters_.spin_microseconds);
  }
  Index completed() const { return std::max<Index>(0, channel_.completed); }
  bool copy_piece();
  template <class Condition>
  void copy_until(Condition is_met, int deadline_seconds);

  WorkerProcess& worker_;
  Channel& channel_;
  PipelineParameters parameters_;
  int lane_count_;  // The calling thread is one.
  Index submitted_ = 0;
  PerPrecision<bool> flushes_subnormals_{};
  FirstTouch first_touch_;
  Pipe uploads_, downloads_;
  Lanes lanes_;
};

}  // namespace offblas
