#include "tuner/benchmark.hpp"

#include <fmt/format.h>

#include <sstream>

#include "offload/device_blas/repeatable_product.hpp"
#include "workload/operands.hpp"

namespace offblas {
namespace {

// A worker process whose resident memory exceeds this counts as failed. An OpenCL compiler normally
// needs a few hundred megabytes.
constexpr Index kMaxWorkerBytes = Index{2} << 30;

// The physical memory that a process uses, or zero if that cannot be read.
Index resident_bytes(pid_t process) {
  Index mapped = 0, resident = 0;
  std::istringstream(read_file(fmt::format("/proc/{}/statm", process), 1000).value_or("")) >>
      mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

Benchmark::Benchmark(const TuningTarget& target, const Setup& setup, KernelStatus status)
    : setup_(setup), budget_(target.budget) {
  budget_.check();
  Settings settings = target.settings;
  DeviceState state = target.device;
  PipelineParameters& pipeline = state.profile.pipeline = setup.pipeline;
  if (status == KernelStatus::candidate) settings.cache_folder = target.scratch_cache();
  // A good kernel finishes a timed launch in milliseconds, so the deadlines are short. They are
  // doubled for a kernel that has worked before.
  const int patience = status == KernelStatus::candidate ? 1 : 2;
  pipeline.deadline_seconds = 3 * patience;
  pipeline.build_deadline_seconds =
      std::clamp(static_cast<int>(budget_.total() / 8), 8, 30) * patience;
  auto worker = std::make_unique<WorkerConnection>(private_launch(settings));
  worker->supervisor = [&budget = budget_](pid_t id) {
    budget.check();
    if (resident_bytes(id) > kMaxWorkerBytes)
      throw DeviceFault("the worker took more than 2 GiB of memory");
  };
  worker = start_worker(std::move(worker));
  // Check that the index still names the same device. A driver that sometimes fails to load would
  // shift the indices of the other drivers' devices.
  const std::size_t index = target.device_index;
  if (index >= worker->devices().size() || worker->devices()[index].name != state.info.name)
    throw DeviceFault("the worker did not find the device");
  session_ = std::make_unique<DeviceSession>(std::move(worker), index, std::move(state),
                                             target.copy_threads);
  build(ProgramId::multiply);
}

void Benchmark::build(ProgramId program, const Int8Kernel& int8) {
  const std::string refusal = session_->try_variant(
      {setup_.precision, setup_.kernel, program, int8, /*ignores_verdict=*/true});
  if (!refusal.empty()) throw DeviceFault(refusal);
}

double Benchmark::kernel_rate(std::span<const WeightedCase> cases) {
  double work = 0;
  Seconds time = 0;
  for (const auto& [shape, weight] : cases) {
    budget_.check();
    Operands operands(shape);
    RepeatableProduct product(*session_, operands.problem());
    const Seconds seconds =
        fastest_within(0.2 / static_cast<double>(cases.size()), [&] { product.compute(); });
    product.deliver();
    operands.check();
    work += weight;
    time += weight * seconds / shape.flops();
  }
  return work / time;
}

void Benchmark::check_awkward_sizes() {
  const Index m = 2 * setup_.kernel.tile_m + 1;
  const Index n = 3 * setup_.kernel.tile_n - 1;
  const Index k = 9 * setup_.kernel.tile_k + 3;
  using Sizes = std::array<Index, 3>;
  for (const auto& [family, sizes, variant] :
       std::initializer_list<std::tuple<const char*, Sizes, const char*>>{
           {"gemm", {1, 1, 1}, ""},
           {"gemm", {m, n, k}, ":TN:beta=1"},
           {"gemm", {n, m, 1}, ":NC"},
           {"gemm", {191, 191, 191}, ":row"},
           {"gemm", {192, 192, 192}, ""},
           {"gemm", {3, 515, 1031}, ":CT"},
           {"symm", {m, n, m}, ":LU"},
           {"syr2k", {m, m, k}, ":LT"},
           {"trmm", {m + 256, n, 0}, ":LUT"},
           {"trsm", {m + 256, n, 0}, ":LLN"}}) {
    budget_.check();
    const Case shape = make_case(setup_.precision, family, sizes, variant);
    const auto task = shape.task();
    if (!session_->state().has_kernels_for(task->kernels()) ||
        !task->plan(session_->state(), /*copy_threads=*/1))
      continue;
    try {
      Operands operands(shape);
      session_->solve(operands.problem());
      operands.check();
    } catch (const std::runtime_error& error) {
      throw DeviceFault(fmt::format("{}, in {}", error.what(), shape.text));
    }
  }
}

std::optional<Seconds> Benchmark::column_seconds(Profile rates, int copy_threads) {
  const Case shape = make_case(setup_.precision, "getrf", {2048, 512, 0});
  DeviceState device = session_->state();
  device.profile = std::move(rates);
  const auto plan_with = [&](Seconds column) {
    device.profile.column_seconds = column;
    return shape.task()->plan(device, copy_threads);
  };
  const std::optional<DevicePlan> without_panels = plan_with(0);
  if (!without_panels) return std::nullopt;
  build(ProgramId::factorisations);
  Operands operands(shape);
  Seconds best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    budget_.check();
    operands.refresh();
    best = std::min(best, seconds_of([&] { session_->solve(*operands.routine()); }));
  }
  operands.check();
  // Attribute to the panels whatever measured time the rest of the cost model does not explain, but
  // at least a quarter. Planning with one second per column yields the number of columns.
  const DeviceTime rest = without_panels->time;
  const double columns = plan_with(1)->time.computing - rest.computing;
  return std::max(best - rest.total, best / 4) / columns;
}

Comparison time_whole_calls(Benchmark& incumbent, Benchmark& challenger,
                            std::span<const WeightedCase> cases, double hoped_ratio) {
  Comparison log_sums{};
  double weights = 0;
  for (const auto& [shape, weight] : cases) {
    Operands operands(shape);
    const auto time_on = [&](Benchmark& benchmark) {
      return fastest_of(2, [&] { benchmark.session().solve(operands.problem()); });
    };
    Comparison best{INFINITY, INFINITY};
    const auto is_near_miss = [&] { return best.ratio() > hoped_ratio && best.ratio() < 1.3; };
    for (int turn = 0; turn < 4 || (turn < 10 && is_near_miss()); ++turn) {
      incumbent.budget().check();
      best.incumbent = std::min(best.incumbent, time_on(incumbent));
      best.challenger = std::min(best.challenger, time_on(challenger));
    }
    operands.refresh();
    challenger.session().solve(operands.problem());
    operands.check();
    log_sums.incumbent += weight * std::log(best.incumbent);
    log_sums.challenger += weight * std::log(best.challenger);
    weights += weight;
  }
  return {std::exp(log_sums.incumbent / weights), std::exp(log_sums.challenger / weights)};
}

std::vector<WeightedCase> with_smaller(std::vector<WeightedCase> cases) {
  for (std::size_t i = 0, count = cases.size(); i < count; ++i) {
    std::array sizes = cases[i].product.sizes;
    for (Index& size : sizes) size = std::max(std::min<Index>(size, 128), size / 4);
    cases.push_back({make_case(cases[i].product.precision, "gemm", sizes, ":NT"), cases[i].weight});
  }
  return cases;
}

}  // namespace offblas
