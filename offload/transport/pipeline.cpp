#include "offload/transport/pipeline.hpp"

#include "offload/transport/trace.hpp"
#include "problem/parts.hpp"

namespace offblas {

Pipeline::Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads)
    : Pipeline(worker, device, copy_threads, worker.open(device)) {}

Pipeline::Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads,
                   const Descriptor& memory)
    : worker_(worker),
      channel_(worker.channel()),
      parameters_(device.pipeline),
      thread_count_(std::min(copy_threads, parameters_.max_copy_threads)),
      uploads_(channel_, memory.get(), device.pipeline, thread_count_),
      downloads_(channel_, memory.get(), device.pipeline, thread_count_, &uploads_),
      copy_threads_(thread_count_ - 1, channel_.client_bell, spin(),
                    [this] { return copy_chunk(); }) {
  // Meanwhile the driver makes its context.
  uploads_.touch_ring();
  downloads_.touch_ring();
}

void Pipeline::begin(std::span<const Work> work) {
  for (Pipe* pipe : {&uploads_, &downloads_})
    pipe->begin_job(flushes_subnormals(work.front().precision));
  constexpr double kBytesWorthAThread = 768 << 10;
  double bytes = 0;
  for (const Work& step : work) bytes += step.bytes;
  copy_threads_.employ(
      static_cast<int>(std::min<double>(thread_count_ - 1, bytes / kBytesWorthAThread)));
}

// Uploads come first, because everything else waits for them. But a check cannot be shared, and
// that of a deep product is long, so one copy thread of many runs ahead with those.
bool Pipeline::copy_chunk() {
  constexpr int kManyThreads = 4;
  if (thread_count_ >= kManyThreads && !downloads_.is_preparing_a_check() &&
      downloads_.prepare_check())
    return true;
  if (uploads_.copy_chunk() || downloads_.prepare_check()) return true;
  if (first_touch_.has_work()) {
    const Traced traced(channel_.timeline, Activity::first_touch);
    first_touch_.touch_some();
    return true;
  }
  if (!downloads_.copy_chunk()) return false;
  if (downloads_.is_drained()) channel_.client_bell.ring();
  return true;
}

template <class Condition>
void Pipeline::copy_until(Condition is_met, int deadline_seconds) try {
  Doorbell& bell = channel_.client_bell;
  for (std::uint32_t seen = bell.rings(); !is_met(); seen = bell.rings()) {
    if (downloads_.has_rejected_a_tile())
      throw DeviceFault("a result failed its check", FaultKind::wrong_result);
    if (completed() > submitted_ || uploads_.is_overrun() || downloads_.is_overrun()) {
      worker_.kill_worker();
      throw DeviceFault("the worker reported work that it was never given");
    }
    if (!copy_chunk()) worker_.wait(seen, spin(), std::chrono::seconds(deadline_seconds));
  }
} catch (...) {
  abandon();
  throw;
}

void Pipeline::run(const Command& command) {
  copy_until([&] { return submitted_ - completed() < Channel::kQueueLength; },
             parameters_.deadline_seconds);
  channel_.queue[static_cast<std::size_t>(submitted_ % Channel::kQueueLength)] = command;
  channel_.submitted = ++submitted_;
  channel_.worker_bell.ring();
}

void Pipeline::upload(const Transfer& from, const Region& to) {
  uploads_.push(from, to);
  run(command::Upload{to});
  channel_.client_bell.ring();
}

void Pipeline::download(const Region& from, const Problem& problem, const Delivery& tile) {
  downloads_.push({in_delivery_order(problem, tile.block).by_columns(), problem.beta}, from,
                  std::make_unique<TileCheck>(problem, tile),
                  sample_bytes(problem, tile.block.rows.size()));
  run(command::Download{from});
}

void Pipeline::fetch(const Region& from, const Transfer& to) {
  downloads_.push(to, from);
  run(command::Download{from});
}

void Pipeline::finish() {
  copy_until([&] { return completed() == submitted_ && downloads_.is_drained(); },
             parameters_.deadline_seconds);
  first_touch_.stop();
}

void Pipeline::prepare(const command::Prepare& variant) {
  run(variant);
  copy_until([&] { return completed() == submitted_; }, parameters_.build_deadline_seconds);
  if (!variant.is_lapack)
    flushes_subnormals_[index_of(variant.precision)] = channel_.flushes_subnormals != 0;
}

void Pipeline::abandon() {
  first_touch_.stop();
  uploads_.close();
  downloads_.close();
}

}  // namespace offblas
