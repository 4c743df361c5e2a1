#include "tuner/rig.hpp"

#include <fmt/format.h>

#include <sstream>

#include "offload/client/resident_product.hpp"
#include "workload/operands.hpp"

namespace offblas {
namespace {

// Compilers need some hundred megabytes.
constexpr Index kMostWorkerBytes = Index{2} << 30;

Index resident_bytes(pid_t process) {
  Index mapped = 0, resident = 0;
  std::istringstream(read_file(fmt::format("/proc/{}/statm", process), 1000).value_or("")) >>
      mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

Rig::Rig(const Workshop& workshop, const Setup& setup, bool is_candidate)
    : setup_(setup), budget_(workshop.budget) {
  budget_.check();
  Settings settings = workshop.settings;
  DeviceState state = workshop.device;
  PipelineParameters& pipeline = state.profile.pipeline = setup.pipeline;
  if (is_candidate) settings.cache_folder = workshop.scratch_cache();
  // A timed launch takes a good kernel milliseconds. One that has served before gets more patience.
  const int patience = is_candidate ? 1 : 2;
  pipeline.deadline_seconds = 3 * patience;
  pipeline.build_deadline_seconds =
      std::clamp(static_cast<int>(budget_.total() / 8), 8, 30) * patience;
  auto worker = std::make_unique<WorkerProcess>(settings.cache_folder);
  worker->supervisor = [&budget = budget_](pid_t id) {
    budget.check();
    if (resident_bytes(id) > kMostWorkerBytes)
      throw DeviceFault("the worker took more than 2 GiB of memory");
  };
  worker = start_worker(settings, std::move(worker));
  // A driver that fails now and then would shift the indices.
  const std::size_t index = workshop.device_index;
  if (index >= worker->devices().size() || worker->devices()[index].name != state.info.name) {
    throw DeviceFault("the worker did not find the device");
  }
  session_ =
      std::make_unique<DeviceSession>(std::move(worker), index, std::move(state), workshop.lanes);
  const std::string refusal = session_->try_variant({setup.precision, setup.kernel, true});
  if (!refusal.empty()) throw DeviceFault(refusal);
}

double Rig::kernel_rate(std::span<const WeightedCase> cases) {
  double work = 0;
  Seconds time = 0;
  for (const auto& [shape, weight] : cases) {
    budget_.check();
    Operands operands(shape);
    operands.refresh();
    ResidentProduct product(*session_, operands.problem());
    const Seconds seconds =
        fastest_within(0.2 / static_cast<double>(cases.size()), [&] { product.run(); });
    product.deliver();
    operands.check();
    work += weight;
    time += weight * seconds / shape.flops();
  }
  return work / time;
}

void Rig::check_awkward_sizes() {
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
    if (!plan_on(session_->state(), shape.outline())) continue;
    try {
      Operands operands(shape);
      operands.refresh();
      session_->solve(operands.problem());
      operands.check();
    } catch (const std::runtime_error& error) {
      throw DeviceFault(fmt::format("{}, in {}", error.what(), shape.text));
    }
  }
}

std::optional<Seconds> Rig::column_seconds(Profile rates, int lanes) {
  const Case shape = make_case(setup_.precision, "getrf", {2048, 512, 0});
  const Problem outline = shape.outline();
  const DeviceState& device = session_->state();
  const std::optional<TilePlan> plan = plan_on(device, outline);
  if (!plan) return std::nullopt;
  const std::string refusal =
      session_->try_variant({setup_.precision, setup_.kernel, true, /*is_for_panels=*/true});
  if (!refusal.empty()) throw DeviceFault(refusal);
  Operands operands(shape);
  Seconds best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    budget_.check();
    operands.refresh();
    best = std::min(best, seconds_of([&] { session_->solve(operands.problem()); }));
  }
  operands.check();
  // The panels are charged with whatever the rest of the model leaves.
  rates.column_seconds = 0;
  const Seconds rest = device_time({&outline, 1}, {&*plan, 1}, rates, device.info, lanes).total;
  return std::max(best - rest, best / 4) /
         panel_work(outline, most_team_rows(setup_.kernel, device.info.compute_units));
}

Duel time_whole_calls(Rig& incumbent, Rig& challenger, std::span<const WeightedCase> cases,
                      double hoped) {
  std::array<double, 2> logarithms{};
  double weights = 0;
  for (const auto& [shape, weight] : cases) {
    Operands operands(shape);
    operands.refresh();
    std::array<Seconds, 2> best{INFINITY, INFINITY};
    for (int turn = 0;
         turn < 4 || (turn < 10 && best[1] > hoped * best[0] && best[1] < 1.3 * best[0]); ++turn) {
      incumbent.budget().check();
      for (const std::size_t side : {0, 1}) {
        DeviceSession& session = (side == 0 ? incumbent : challenger).session();
        best[side] =
            std::min(best[side], fastest_of(2, [&] { session.solve(operands.problem()); }));
      }
    }
    operands.refresh();
    challenger.session().solve(operands.problem());
    operands.check();
    for (const std::size_t side : {0, 1}) logarithms[side] += weight * std::log(best[side]);
    weights += weight;
  }
  return {std::exp(logarithms[0] / weights), std::exp(logarithms[1] / weights)};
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
