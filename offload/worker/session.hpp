#pragma once

#include "offload/protocol/channel.hpp"
#include "offload/worker/device.hpp"
#include "offload/worker/memory_budget.hpp"

namespace offblas {

// Thrown when a client cannot have the device memory that it needs, because the running calls of
// other clients hold that memory.
struct MemoryInUse : std::runtime_error {
  MemoryInUse() : std::runtime_error("other programs are using the device's memory") {}
};

// The device resources of one client: its pools, which are a few large OpenCL buffers, and its
// kernel objects for each precision and program.
class Session {
 public:
  // `memory` is the shared host memory for the client's data: its ring buffers or, in direct mode,
  // the pools that the client accesses itself. With `is_shared_worker` the session zeroes device
  // memory before releasing it, because the driver passes that memory to other clients as it is.
  Session(Device& device, MemoryBudget& budget, Board::Client& entry, Channel& channel,
          const PipelineParameters& pipeline, std::byte* memory, bool is_shared_worker);

  Device& device() { return device_; }
  Channel& channel() { return channel_; }
  const PipelineParameters& pipeline() const { return *holdings_.pipeline; }
  std::byte* shared_memory() const { return memory_; }
  const Holdings& holdings() const { return holdings_; }
  const PoolBuffers& pools() const { return pools_; }
  KernelSet& kernels(Precision precision, ProgramId program) {
    return kernels_.at({precision, program});
  }

  // Direct mode only: the host address of a region of one of the pools that lie in shared memory.
  std::byte* shared_address(const Region& region) const {
    return memory_ + shared_offset(region.pool) + region.offset;
  }

  // OpenCL forbids a kernel to use a buffer while any part of the buffer is mapped. The engines
  // therefore count the mappings and launches that use each pool (`change` is 1 at the start and -1
  // at the end), and ask before they start either.
  bool may_map(Pool pool) const { return launches_[index_of(pool)] == 0; }
  bool may_launch(const Footprint& footprint) const;
  void count_mapping(Pool pool, int change) { mappings_[index_of(pool)] += change; }
  void count_launch(const Footprint& footprint, int change);

  // Turns the timing of commands on or off. OpenCL profiling is a property of a queue, so the
  // setting affects only the queues that are created afterwards.
  void set_tracing(bool is_on) { is_tracing_ = is_on; }
  cl::CommandQueue make_queue() const { return device_.make_queue(is_tracing_); }

  // These record a command in the trace. Call `begin_span` just before enqueuing the command, and
  // pass the span to `trace` once the command has finished. With tracing off, nothing is recorded.
  Span begin_span(Activity activity, int queue, Index bytes) const;
  void trace(Span span, const Enqueued& enqueued) const;

  // Makes a program's kernels available to this client. Throws if the program does not build, or
  // fails its self-test.
  void prepare(const command::Prepare& variant);

  // Makes the pools at least as large as requested. Throws MemoryInUse if other clients' calls hold
  // too much of the device's memory.
  void reserve(const command::Reserve& request);

  // Replaces or frees the buffer of one resident matrix.
  void keep(const command::Keep& request);

  // Returns the client's device memory to the budget that the clients share. Call this only when no
  // command is unfinished. The resident matrices stay if the client has begun a call meanwhile.
  void give_way();

  // Wipes and frees the client's data on the device. No command may be running, and none may
  // follow.
  void close();

 private:
  // Zeroes a device buffer that is about to be released, if other clients might get its memory.
  void wipe(const cl::Buffer& buffer) const;
  void resize_pools(const PoolBytes& wanted);
  void free_pools();
  void free_resident(std::size_t slot);
  void evict_all_resident();
  // Sets the client's share of the budget to its resident matrices and this many bytes more.
  // Returns false if the budget has no room.
  bool claim(Index further_bytes) { return share_.resize(resident_bytes() + further_bytes); }
  Index resident_bytes() const;
  cl::Buffer make_pool(Pool pool, Index bytes) const;

  Device& device_;
  MemoryBudget::Share share_;
  Channel& channel_;
  Holdings holdings_;
  std::byte* memory_;
  bool is_shared_worker_;
  bool is_tracing_ = false;
  PoolBuffers pools_;

  // For each pool, how many mappings and how many kernel commands are using it at present.
  std::array<int, kBufferCount> mappings_{}, launches_{};
  std::map<std::pair<Precision, ProgramId>, KernelSet> kernels_;
};

}  // namespace offblas
