#include "offload/device_blas/lapack_routine.hpp"

#include <mutex>
#include <typeinfo>

#include "offload/transport/device_fault.hpp"

namespace offblas {
namespace {

// The plan and the price of one routine at one size. They are cached, since the dry run that finds
// them takes up to a millisecond, and a decision must stay in microseconds.
struct PricedShape {
  struct Key {
    const std::type_info* routine;
    std::array<Index, 6> sizes;
    Precision precision;
    KernelParameters kernel;
    DeviceLimits limits;

    bool operator==(const Key&) const = default;
  } key;
  std::optional<Blocking> blocking;
  Index device_bytes;
  StreamCost cost;
};

// A process-wide cache of the last few priced shapes. No thread waits for its lock, so a child that
// was forked while the lock was held only loses the cache. The cache is too large for thread-local
// storage, of which a library loaded by dlopen gets little.
class RecentShapes {
 public:
  std::optional<PricedShape> find(const PricedShape::Key& key) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return std::nullopt;
    const auto found = std::ranges::find(entries_, key, &PricedShape::key);
    return found != entries_.end() ? std::optional(*found) : std::nullopt;
  }
  void add(const PricedShape& shape) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock)
      entries_[next_++ % entries_.size()] = shape;
  }

 private:
  std::mutex mutex_;
  std::array<PricedShape, 16> entries_{};
  std::size_t next_ = 0;
};

}  // namespace

std::pair<MemoryPlan, StreamCost> LapackRoutineBase::dry_run(const Blocking& blocking) const {
  Steps without_data;
  Stream stream(without_data, matrix().precision, blocking);
  Commit commit;
  emit(stream, commit, /*flushes_subnormals=*/false);
  return {stream.arena().plan(), stream.cost()};
}

std::optional<DevicePlan> LapackRoutineBase::plan(const DeviceState& device,
                                                  int copy_threads) const {
  static constinit RecentShapes recent;
  const Precision precision = matrix().precision;
  const Work& last = work().back();
  const PricedShape::Key key{
      &typeid(*this),
      {matrix().rows, matrix().cols, matrix().row_stride == 1 ? 1 : 0, last.m, last.n, last.k},
      precision,
      device.kernel(precision),
      device.limits_for(precision)};
  auto found = recent.find(key);
  if (!found) {
    PricedShape fresh{key, {}, 0, {}};
    double launches_tried = 0;
    fresh.blocking = choose_blocking(matrix(), key.kernel, key.limits, [&](const Blocking& each) {
      // Gives up after a million launches, since trying ever narrower blocks for a huge matrix that
      // does not fit would take minutes of dry runs.
      if ((launches_tried += fresh.cost.launches) > 1e6) return PoolBytes{key.limits.total + 1};
      const auto [memory, cost] = dry_run(each);
      fresh.device_bytes = total_of(memory.pool_bytes());
      fresh.cost = cost;
      return memory.pool_bytes();
    });
    recent.add(found.emplace(fresh));
  }
  if (!found->blocking) return std::nullopt;
  return DevicePlan{key.kernel,
                    found->device_bytes,
                    lapack_time(found->cost, precision, device.profile, device.info, copy_threads),
                    {},
                    *found->blocking};
}

std::optional<Reason> LapackRoutineBase::run(DeviceJob& job, const DevicePlan& plan) const {
  Pipeline& pipeline = job.pipeline;
  const Precision precision = matrix().precision;
  const MemoryPlan memory = dry_run(plan.blocking).first;
  // The cached plan may be that of a call of the same sizes whose flags made it need a little less
  // memory, so the limit is checked again.
  if (!job.limits.allow(memory.pool_bytes())) return Reason::matrix_too_large;
  pipeline.run(command::Reserve{memory.pool_bytes(), job.limits.total});
  Stream stream(pipeline, precision, plan.blocking, memory);
  const Verdict verdict = emit(stream, job.commit, pipeline.flushes_subnormals(precision));
  if (verdict == Verdict::wrong) throw failed_check();
  pipeline.finish();
  if (verdict == Verdict::right) return std::nullopt;
  if (verdict == Verdict::delicate) return Reason::host_more_accurate;
  return verdict == Verdict::doubtful ? Reason::doubtful_result : Reason::unusual_matrix;
}

}  // namespace offblas
