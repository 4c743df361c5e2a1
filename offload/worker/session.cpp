#include "offload/worker/session.hpp"

#include <sys/mman.h>

#include <numeric>

#include "system/clock.hpp"

namespace offblas {
namespace {

// Zeroes a device buffer by uploading a small block of zeros, and then repeatedly doubling the
// zeroed part with copies inside the buffer. clEnqueueFillBuffer is avoided: on a buffer of 2 GiB
// or more, NVIDIA's driver hangs in a single fill, and loses its context in a series of smaller
// ones.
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
                 const PipelineParameters& pipeline, std::byte* memory, bool is_shared_worker)
    : device_(device),
      share_(budget, entry, channel.worker_bell),
      channel_(channel),
      holdings_{pipeline},
      memory_(memory),
      is_shared_worker_(is_shared_worker) {}

Span Session::begin_span(Activity activity, int queue, Index bytes) const {
  const Seconds start = is_tracing_ ? now() : 0;
  return {.activity = activity, .track = queue, .start = start, .end = 0, .bytes = bytes};
}

void Session::trace(Span span, const Enqueued& enqueued) const {
  if (span.start == 0) return;  // Tracing was off when the command was enqueued.
  const cl::Event& first = enqueued.first() != nullptr ? enqueued.first : enqueued.last;
  // The first launch has completed, but NVIDIA's driver may not have recorded that until a wait.
  first.wait();
  // The device's clock is unrelated to the host's. Device times are therefore measured from the
  // moment of enqueuing, whose host time is in `span.start`.
  const auto since_queued =
      [&, queued = first.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>()](cl_ulong time) {
        return 1e-9 * static_cast<double>(static_cast<cl_long>(time - queued));
      };
  span.end = span.start + since_queued(enqueued.last.getProfilingInfo<CL_PROFILING_COMMAND_END>());
  span.start += since_queued(first.getProfilingInfo<CL_PROFILING_COMMAND_START>());
  channel_.timeline.add(span);
}

void Session::prepare(const command::Prepare& variant) {
  holdings_.programs[index_of(variant.precision)].reset(index_of(variant.program));
  KernelSet fresh = device_.kernels(variant);
  const std::pair key{variant.precision, variant.program};
  if (kernels_.contains(key)) wipe(kernels_.at(key).mailbox());
  kernels_.insert_or_assign(key, std::move(fresh));
  note_prepared(variant, holdings_);
  channel_.flushes_subnormals = device_.flushes_subnormals(variant) ? 1 : 0;
}

bool Session::may_launch(const Footprint& footprint) const {
  bool is_free = true;
  footprint.for_each_pool([&](Pool pool) { is_free &= mappings_[index_of(pool)] == 0; });
  return is_free;
}

void Session::count_launch(const Footprint& footprint, int change) {
  footprint.for_each_pool([&](Pool pool) { launches_[index_of(pool)] += change; });
}

cl::Buffer Session::make_pool(Pool pool, Index bytes) const {
  const bool is_shared = holdings_.is_mapped(pool);
  std::byte* memory = is_shared ? shared_address({pool}) : nullptr;
  // When a pool in shared host memory shrinks, give its physical pages back to the system.
  if (is_shared && bytes < holdings_.pools[index_of(pool)])
    madvise(memory, kMaxSharedBytes, MADV_REMOVE);
  if (bytes == 0) return {};
  const cl_mem_flags flags = is_shared ? CL_MEM_USE_HOST_PTR : 0;
  // Some drivers use host memory in place only if the buffer's size is a whole number of cache
  // lines.
  return {device_.context(), CL_MEM_READ_WRITE | flags,
          static_cast<std::size_t>(is_shared ? round_up(bytes, kAlignment) : bytes), memory};
}

void Session::wipe(const cl::Buffer& buffer) const try {
  if (is_shared_worker_ && buffer() != nullptr) write_zeros(device_.make_queue(), buffer);
} catch (const cl::Error& error) {
  // Drivers allocate a buffer on its first use. If zeroing fails for lack of memory, the buffer was
  // never used, and so holds no data to wipe.
  if (!is_out_of_memory(error, device_.info())) throw;
}

void Session::resize_pools(const PoolBytes& wanted) {
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] == holdings_.pools[pool]) continue;
    // A pool in shared host memory needs no wiping: no other client maps that memory, and Linux
    // zeroes its pages before reusing them.
    if (!holdings_.is_mapped(static_cast<Pool>(pool))) wipe(pools_[pool]);
    pools_[pool] = cl::Buffer();
  }
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != holdings_.pools[pool])
      pools_[pool] = make_pool(static_cast<Pool>(pool), wanted[pool]);
  }
  holdings_.pools = wanted;
}

Index Session::resident_bytes() const {
  return std::accumulate(holdings_.resident.begin(), holdings_.resident.end(), Index{0});
}

void Session::free_pools() {
  resize_pools({});
  claim(0);
}

void Session::free_resident(std::size_t slot) {
  cl::Buffer& buffer = pools_[index_of(pool_of_slot(slot))];
  wipe(buffer);
  buffer = cl::Buffer();
  channel_.resident_bytes[slot] = holdings_.resident[slot] = 0;
  share_.set_resident(resident_bytes());
  claim(total_of(holdings_.pools));
}

void Session::evict_all_resident() {
  for (std::size_t slot = 0; slot < kResidentSlots; ++slot) {
    if (holdings_.resident[slot] > 0) free_resident(slot);
  }
}

void Session::keep(const command::Keep& request) {
  const auto [slot, bytes] = request;
  free_resident(slot);
  if (bytes == 0 || bytes > device_.info().largest_allocation) return;
  // A resident matrix only saves time, so it never takes memory from another client.
  if (!claim(total_of(holdings_.pools) + bytes)) {
    free_pools();
    if (!claim(bytes)) return;
  }
  pools_[index_of(pool_of_slot(slot))] =
      cl::Buffer(device_.context(), CL_MEM_READ_WRITE, static_cast<std::size_t>(bytes));
  channel_.resident_bytes[slot] = holdings_.resident[slot] = bytes;
  share_.set_resident(resident_bytes());
}

// The client sets Phase::busy and then reads the sizes, while this function clears the sizes and
// then reads the phase. So either the client learns of the eviction, or there is none.
void Session::give_way() {
  free_pools();
  if (resident_bytes() == 0) return;
  for (std::atomic<Index>& bytes : channel_.resident_bytes) bytes = 0;
  if (channel_.phase == Phase::idle) return evict_all_resident();
  std::ranges::copy(holdings_.resident, channel_.resident_bytes.begin());
}

void Session::close() {
  for (const auto& [program, kernels] : kernels_) wipe(kernels.mailbox());
  evict_all_resident();
  free_pools();
}

void Session::reserve(const command::Reserve& request) {
  // Refuse an oversized buffer here. If the driver refused it instead, the error would count as a
  // driver fault, and end every client's session.
  if (std::ranges::max(request.bytes) > device_.info().largest_allocation)
    throw InvalidCommand("a pool is larger than the device allows");
  const Index needed = total_of(request.bytes);
  if (!request.keeps_resident && resident_bytes() + needed > request.total_limit)
    evict_all_resident();
  const PoolBytes grown_sizes = grown(holdings_.pools, request.bytes,
                                      std::max<Index>(request.total_limit, 0) - resident_bytes());
  if (grown_sizes == holdings_.pools) return;
  if (claim(total_of(grown_sizes))) return resize_pools(grown_sizes);
  // The budget has no room for the grown pools. Free them all, and ask for only what is needed. If
  // that is still too much, the resident matrices give way, and then the idle clients.
  free_pools();
  if (!request.keeps_resident && !claim(needed)) evict_all_resident();
  if (!claim(needed) && !share_.reclaim_and_resize(resident_bytes() + needed)) throw MemoryInUse();
  resize_pools(request.bytes);
}

}  // namespace offblas
