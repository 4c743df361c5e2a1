#include "offload/device_blas/lapack_routine.hpp"

#include <mutex>
#include <typeinfo>

#include "offload/transport/device_fault.hpp"

namespace offblas {
namespace {

class NoSteps final : public Steps {
  void upload(const Transfer&, const Region&) override {}
  void run(const Command&) override {}
  void download(const Region&, const Transfer&) override {}
};

class DeviceResults final : public ResultSource {
 public:
  DeviceResults(Stream& stream, Pipeline& pipeline) : stream_(stream), pipeline_(pipeline) {}

  void fetch(const DeviceMatrix& from, const MatrixView& to) override {
    // Pivots and checksums lie in one run, so they pass through no kernel: they are integers.
    if (Stream::is_one_run(from)) return stream_.download(from, {.lines = to, .is_callers = false});
    // A dry run makes no check, so the rest must make do with the room that uploads need.
    const Index columns = stream_.memory().staged / (to.rows * element_bytes(to.precision));
    if (columns == 0) pipeline_.exceed_plan();
    for_each_part({0, to.cols}, columns, [&](Range cols) {
      const Block part{{0, to.rows}, cols};
      stream_.download(from.block(part), {.lines = to.block(part), .is_callers = false});
    });
  }
  void wait() override { pipeline_.finish(); }
  Magnitudes inputs() override {
    pipeline_.finish();
    return pipeline_.inputs({}).a;
  }

 private:
  Stream& stream_;
  Pipeline& pipeline_;
};

// A dry run takes up to a millisecond, and a decision must stay in microseconds.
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

// Nobody waits for it, so a child that was forked while it was held only loses the cache. It is too
// large for thread-local storage, of which a library that dlopen brings gets little.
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

std::pair<StreamMemory, StreamCost> ResidentRoutine::dry_run(const Blocking& blocking) const {
  NoSteps steps;
  Stream stream(steps, matrix().precision, blocking);
  Commit commit;
  commit.begin(stream);
  emit(
      stream, [](const auto&) { return Verdict::right; }, commit);
  return {stream.memory(), stream.cost()};
}

std::optional<DevicePlan> ResidentRoutine::plan(const DeviceState& device, int copy_threads) const {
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
      // Narrowing the blocks of a huge matrix that does not fit would take minutes of dry runs.
      if ((launches_tried += fresh.cost.launches) > 1e6) return PoolBytes{key.limits.total + 1};
      const auto [memory, cost] = dry_run(each);
      fresh.device_bytes = total_of(memory.pool_bytes());
      fresh.cost = cost;
      return memory.pool_bytes();
    });
    recent.add(found.emplace(fresh));
  }
  if (!found->blocking) return std::nullopt;
  return DevicePlan{
      key.kernel,
      found->device_bytes,
      resident_time(found->cost, precision, device.profile, device.info, copy_threads),
      {},
      *found->blocking};
}

std::optional<Reason> ResidentRoutine::run(DeviceJob& job, const DevicePlan& plan) const {
  Pipeline& pipeline = job.pipeline;
  const Precision precision = matrix().precision;
  const StreamMemory memory = dry_run(plan.blocking).first;
  // The plan may be that of a call of the same sizes, whose flags made it need a little less.
  if (!job.limits.allow(memory.pool_bytes())) return Reason::matrix_too_large;
  pipeline.run(command::Reserve{memory.pool_bytes(), job.limits.total});
  Stream stream(pipeline, precision, plan.blocking, memory, &job.verifier);
  DeviceResults results(stream, pipeline);
  job.verifier.begin(results);
  job.commit.begin(stream, &job.verifier);
  const auto judge = [&](const std::function<Verdict(Verifier&)>& check) {
    const Verdict verdict = check(job.verifier);
    job.verifier.wait();
    // On such inputs a check proves nothing, either way.
    return suits_elimination(matrix(), results.inputs(), pipeline.flushes_subnormals(precision))
               ? verdict
               : Verdict::unusual;
  };
  const Verdict verdict = emit(stream, judge, job.commit);
  if (verdict == Verdict::wrong) throw failed_check();
  pipeline.finish();
  if (verdict == Verdict::right) return std::nullopt;
  if (verdict == Verdict::delicate) return Reason::host_more_accurate;
  return verdict == Verdict::doubtful ? Reason::doubtful_result : Reason::unusual_matrix;
}

}  // namespace offblas
