#pragma once

#include <list>
#include <optional>

#include "offload/protocol/board.hpp"
#include "offload/protocol/worker_options.hpp"
#include "offload/worker/discovery.hpp"
#include "offload/worker/kernel_set.hpp"

namespace offblas {

// An open OpenCL device, with what all its clients share: the context, and the programs that have
// been built and have passed their self-tests. Thread-safe.
class Device {
 public:
  // `options.device` must be the index of `found` among the discovered devices.
  Device(const FoundDevice& found, WorkerOptions options, Board& board);

  const DeviceInfo& info() const { return info_; }
  const cl::Context& context() const { return context_; }

  // Creates an in-order command queue, with OpenCL profiling enabled if `is_timed`.
  cl::CommandQueue make_queue(bool is_timed = false) const;

  // Returns a new set of kernel objects from the given program, for one client. The first client to
  // ask builds and tests the program, which blocks only the clients that want the same program.
  // Throws if the build or the test fails.
  KernelSet kernels(const command::Prepare& variant);

  // Builds a program into the disk cache without running any kernel. That is safe because a cached
  // program is tested whenever it is loaded.
  void build_into_cache(const command::Prepare& variant) {
    build(variant, /*test=*/[](const cl::Program&) {});
  }

  // Whether the multiply kernel of this variant treats subnormal numbers as zero. The variant must
  // have been built already.
  bool flushes_subnormals(const command::Prepare& variant) {
    return entry_for(variant).flushes_subnormals;
  }

  // Serialises the launches of different clients, for a driver (PoCL) that cannot run the kernels
  // of two clients at once.
  LaunchOrder& launch_order() { return launch_order_; }

 private:
  // One OpenCL program that some client has asked for.
  struct CachedProgram {
    command::Prepare key;
    std::mutex mutex{};                    // Held while the program is being built.
    std::optional<cl::Program> program{};  // Empty until the program has passed its test.
    bool flushes_subnormals = false;
  };

  // Returns the entry for a program, and adds an unbuilt one if there is none yet.
  CachedProgram& entry_for(const command::Prepare& variant);

  // Loads a program from the disk cache or compiles it from source, and passes it to `test`, which
  // throws to reject it. If a cached binary is rejected, the program is compiled and tested again.
  void build(const command::Prepare& variant, const std::function<void(const cl::Program&)>& test);

  // Has a child process build a program into the disk cache, unless too many are at work already.
  void offer_to_child(const command::Prepare& variant);

  Board& board_;
  cl::Device device_;
  DeviceInfo info_;
  const WorkerOptions options_;
  cl::Context context_;
  LaunchOrder launch_order_, cooperative_order_;
  std::mutex mutex_;  // Guards the list `programs_`, but not the contents of its entries.
  std::list<CachedProgram> programs_;
  // Held by the first thread that compiles a program from source. A thread that finds it locked
  // would have to wait in the driver, and so first offers its program to a child process.
  std::mutex compiler_;
  // How many child processes compile further programs meanwhile.
  std::atomic<int> compiling_children_ = 0;
};

}  // namespace offblas
