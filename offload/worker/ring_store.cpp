#include "offload/worker/ring_store.hpp"

#include <csignal>
#include <cstring>

#include "offload/worker/worker.hpp"

namespace offblas {
namespace {

// The most memory that is kept in unused ring buffers for future clients.
constexpr Index kMaxSpareBytes = Index{256} << 20;

// The most host memory, in bytes, that the worker pins for all clients together. Pinned memory
// cannot be swapped out, so the limit is a small share of the host's and the device's memory.
Index pinned_budget(const DeviceInfo& device) {
  const Index host_bytes = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::max(2 * kLargestRingBytes,
                  std::min({Index{1} << 30, host_bytes / 16, device.memory_bytes / 4}));
}

// Whether a process has exited, or at least has no memory mapped any more. A client that has only
// disconnected may still map its ring buffers, and could overwrite the data of their next user.
bool has_lost_address_space(pid_t process) {
  const auto pages = read_file("/proc/" + std::to_string(process) + "/statm", 1000);
  return pages ? pages->starts_with("0 ") : kill(process, 0) != 0 && errno == ESRCH;
}

// Zeroes whatever a departed client may have left in its two ring buffers. Each stream starts at
// the beginning of its ring, so after complete calls the stream's counter bounds the bytes used.
// During a call the client's threads may have written ahead of the counter, so then all is zeroed.
void zero_used_part(Rings& rings, const Channel& channel, bool was_in_call) {
  const Index ring_bytes = rings.bytes / 2;
  std::byte* ring = rings.memory.data();
  for (const RingCounters* stream : {&channel.uploads, &channel.downloads}) {
    const Index used =
        was_in_call ? ring_bytes : std::clamp<Index>(stream->produced, 0, ring_bytes);
    std::memset(ring, 0, static_cast<std::size_t>(used));
    ring += ring_bytes;
  }
}

}  // namespace

Rings::Rings(const PipelineParameters& pipeline)
    : is_direct(pipeline.is_direct),
      bytes(mapped_bytes(pipeline)),
      file(create_shared_memory(bytes)),
      memory(file.get(), 0, bytes) {}

std::unique_ptr<Rings> RingStore::take(const PipelineParameters& pipeline) try {
  if (pipeline.is_direct) return std::make_unique<Rings>(pipeline);
  const auto is_usable = [&](const std::unique_ptr<Rings>& spare) {
    return spare->bytes == mapped_bytes(pipeline) && has_lost_address_space(spare->last_client);
  };
  std::unique_lock lock(mutex_);
  auto found = spares_.end();
  // If another thread is zeroing ring buffers, wait for them: that is quicker than allocating and
  // pinning new ones.
  cleared_.wait(lock, [&] {
    found = std::ranges::find_if(spares_, is_usable);
    return found != spares_.end() || being_cleared_ == 0;
  });
  if (found == spares_.end()) return std::make_unique<Rings>(pipeline);
  std::unique_ptr<Rings> rings = std::move(*found);
  spares_.erase(found);
  --board_.spare_rings;
  return rings;
} catch (const std::system_error& error) {
  throw NoRings(error.what());
}

void RingStore::pin(Rings& rings, const Device& device) {
  if (rings.is_direct || rings.pinned() != nullptr) return;
  {
    const std::lock_guard lock(mutex_);
    const auto fits = [&] {
      return board_.pinned_bytes + rings.bytes <= pinned_budget(device.info());
    };
    while (!fits() && !spares_.empty()) discard_oldest(device);
    if (!fits()) return;
    board_.pinned_bytes += rings.bytes;
  }
  // OpenCL has no function that pins memory. But drivers pin the memory of a CL_MEM_USE_HOST_PTR
  // buffer while the buffer is mapped, and recognise those addresses in later reads and writes.
  const auto size = static_cast<std::size_t>(rings.bytes);
  try {
    cl::Buffer buffer(device.context(), CL_MEM_USE_HOST_PTR, size, rings.memory.data());
    device.make_queue().enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
    rings.pinned = std::move(buffer);
  } catch (const std::exception&) {
    board_.pinned_bytes -= rings.bytes;
    throw;
  }
}

void RingStore::put_back(std::unique_ptr<Rings> rings, const Client& client, const Device& device) {
  const Channel& channel = client.channel;
  // A client checks its socket before each call, so after the disconnection only a client that is
  // in the middle of a call can still write to the rings. If such a client is alive, its rings are
  // not reused.
  const bool was_in_call = channel.phase == Phase::busy || channel.completed != channel.submitted;
  if (was_in_call && !has_lost_address_space(client.process)) return unpin(*rings, device);
  std::unique_lock lock(mutex_);
  ++being_cleared_;
  lock.unlock();
  zero_used_part(*rings, channel, was_in_call);
  rings->last_client = client.process;
  lock.lock();
  --being_cleared_;
  cleared_.notify_all();
  spares_.push_back(std::move(rings));
  ++board_.spare_rings;
  Index bytes = 0;
  for (const std::unique_ptr<Rings>& spare : spares_) bytes += spare->bytes;
  while (bytes > kMaxSpareBytes) {
    bytes -= spares_.front()->bytes;
    discard_oldest(device);
  }
}

void RingStore::unpin(const Rings& rings, const Device& device) {
  const cl::CommandQueue queue = device.make_queue();
  queue.enqueueUnmapMemObject(rings.pinned, rings.memory.data());
  queue.finish();
  board_.pinned_bytes -= rings.bytes;
}

void RingStore::discard_oldest(const Device& device) {
  unpin(*spares_.front(), device);
  spares_.pop_front();
  --board_.spare_rings;
}

}  // namespace offblas
