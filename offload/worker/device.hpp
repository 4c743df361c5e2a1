#pragma once

#include <list>
#include <optional>

#include "offload/protocol/board.hpp"
#include "offload/worker/discovery.hpp"
#include "offload/worker/kernel_set.hpp"

namespace offblas {

// An open device, with what all clients share: its context, and the programs that have qualified.
// Any thread may call.
class Device {
 public:
  Device(const FoundDevice& found, std::string cache_folder, Board& board);

  const DeviceInfo& info() const { return info_; }
  const cl::Context& context() const { return context_; }
  cl::CommandQueue make_queue(bool is_timed = false) const;

  // The kernels of a program, for one client. The first client to ask builds the program, and only
  // those that want the same one wait. Throws if the program does not build or qualify.
  KernelSet kernels(const command::Prepare& variant);

  // Whether the multiply of a variant that has been built takes subnormal numbers for zero.
  bool flushes_subnormals(const command::Prepare& variant) {
    return find(variant).flushes_subnormals;
  }

  // For a driver that cannot run the kernels of two clients at once.
  LaunchOrder& launch_order() { return launch_order_; }

 private:
  struct Variant {
    command::Prepare key;
    std::mutex mutex{};
    std::optional<cl::Program> program{};
    bool flushes_subnormals = false;
  };

  Variant& find(const command::Prepare& variant);

  // Builds a program, or loads it from the cache, and hands it to `test`.
  void build(const command::Prepare& variant, const std::function<void(const cl::Program&)>& test);

  Board& board_;
  cl::Device device_;
  DeviceInfo info_;
  std::string cache_folder_;
  cl::Context context_;
  LaunchOrder launch_order_, cooperative_order_;
  std::mutex mutex_;  // For the list alone.
  std::list<Variant> variants_;
};

}  // namespace offblas
