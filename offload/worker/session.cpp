#include "offload/worker/session.hpp"

#include <sys/mman.h>

#include "system/clock.hpp"

namespace offblas {
namespace {

// Uploads a few zeros, and then doubles them by copying within the buffer. clEnqueueFillBuffer is
// the obvious way, but on a buffer of 2 GiB or more NVIDIA's driver hangs in a single fill, and
// loses its context in a series of smaller ones.
void write_zeros(const cl::CommandQueue& queue, const cl::Buffer& buffer) {
  static constexpr std::array<std::byte, 1 << 16> kZeros{};
  constexpr std::size_t kLargestCopy = std::size_t{1} << 28;
  const std::size_t size = buffer.getInfo<CL_MEM_SIZE>();
  std::size_t zeroed = std::min(size, kZeros.size());
  queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, zeroed, kZeros.data());
  while (zeroed < size) {
    const std::size_t bytes = std::min({zeroed, size - zeroed, kLargestCopy});
    queue.enqueueCopyBuffer(buffer, buffer, 0, zeroed, bytes);
    zeroed += bytes;
  }
  queue.finish();
}

}  // namespace

Session::Session(Device& device, MemoryBudget& budget, Board::Client& entry, Channel& channel,
                 const PipelineParameters& pipeline, std::byte* memory, bool has_neighbours)
    : device_(device),
      share_(budget, entry, channel.worker_bell),
      channel_(channel),
      holdings_{pipeline},
      memory_(pipeline.is_direct ? memory : nullptr),
      has_neighbours_(has_neighbours) {}

Span Session::begin_span(Activity activity, int queue, Index bytes) const {
  return {activity, queue, is_tracing_ ? now() : 0, 0, bytes};
}

void Session::trace(Span span, const Events& events) const {
  if (span.start == 0) return;
  const cl::Event& first = events.first() != nullptr ? events.first : events.last;
  first.wait();  // It has ended, but NVIDIA's driver may not have noted that yet.
  // The device has a clock of its own, so only its differences count.
  const auto since_enqueued =
      [&, queued = first.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>()](cl_ulong time) {
        return 1e-9 * static_cast<double>(static_cast<cl_long>(time - queued));
      };
  span.end = span.start + since_enqueued(events.last.getProfilingInfo<CL_PROFILING_COMMAND_END>());
  span.start += since_enqueued(first.getProfilingInfo<CL_PROFILING_COMMAND_START>());
  channel_.timeline.add(span);
}

void Session::prepare(const command::Prepare& variant) {
  holdings_.programs[index_of(variant.precision)].reset(index_of(variant.program));
  KernelSet fresh = device_.kernels(variant);
  const std::pair key{variant.precision, variant.program};
  if (kernels_.contains(key)) erase(kernels_.at(key).mailbox());
  kernels_.insert_or_assign(key, std::move(fresh));
  note_prepared(variant, holdings_);
  channel_.flushes_subnormals = device_.flushes_subnormals(variant) ? 1 : 0;
}

bool Session::may_map(Pool pool) const { return launches_[index_of(pool)] == 0; }

bool Session::may_launch(const Footprint& footprint) const {
  bool is_free = true;
  footprint.for_each_pool([&](Pool pool) { is_free &= mappings_[index_of(pool)] == 0; });
  return is_free;
}

void Session::count_launch(const Footprint& footprint, int change) {
  footprint.for_each_pool([&](Pool pool) { launches_[index_of(pool)] += change; });
}

cl::Buffer Session::make_pool(Pool pool, Index bytes) const {
  const bool is_shared = is_host_memory(pool);
  std::byte* memory = is_shared ? shared_address({pool}) : nullptr;
  if (is_shared && bytes < holdings_.pools[index_of(pool)])
    madvise(memory, kMaxSharedBytes, MADV_REMOVE);
  if (bytes == 0) return {};
  const cl_mem_flags flags = is_shared ? CL_MEM_USE_HOST_PTR : 0;
  // Some drivers share a buffer only if it is whole cache lines long.
  return {device_.context(), CL_MEM_READ_WRITE | flags,
          static_cast<std::size_t>(is_shared ? round_up(bytes, kAlignment) : bytes), memory};
}

void Session::erase(const cl::Buffer& buffer) const try {
  if (has_neighbours_ && buffer() != nullptr) write_zeros(device_.make_queue(), buffer);
} catch (const cl::Error& error) {
  // Drivers allocate a buffer at its first use, so one that finds no memory has held no data.
  if (!is_out_of_memory(error, device_.info())) throw;
}

void Session::resize_pools(const PoolBytes& wanted) {
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] == holdings_.pools[pool]) continue;
    // A pool in host memory belongs to this client alone, and the kernel zeroes its pages.
    if (!is_host_memory(static_cast<Pool>(pool))) erase(pools_[pool]);
    pools_[pool] = cl::Buffer();
  }
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != holdings_.pools[pool])
      pools_[pool] = make_pool(static_cast<Pool>(pool), wanted[pool]);
  }
  holdings_.pools = wanted;
}

void Session::free_pools() {
  resize_pools({});
  share_.resize(0);
}

void Session::close() {
  for (const auto& [program, kernels] : kernels_) erase(kernels.mailbox());
  free_pools();
}

void Session::reserve(const command::Reserve& request) {
  // The driver's own refusal would count as its fault, and end every client's session.
  if (std::ranges::max(request.bytes) > device_.info().largest_allocation)
    throw InvalidCommand("a pool is larger than the device allows");
  const PoolBytes roomy = grown(holdings_.pools, request.bytes, request.total_limit);
  if (roomy == holdings_.pools) return;
  if (share_.resize(total_of(roomy))) return resize_pools(roomy);
  free_pools();
  if (!share_.reclaim_and_resize(total_of(request.bytes))) throw MemoryInUse();
  resize_pools(request.bytes);
}

}  // namespace offblas
