#include "offload/device_blas/blas_routine.hpp"

#include "offload/device_blas/schedule.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Finds what a failed BLAS call has left to do. It replays the call's schedule without a device,
// skips the elements that were written, and visits the remaining blocks of the result.
class UnwrittenBlocks final : public Steps {
 public:
  using Visitor = void(const Problem&, const Block&, const HostBlas&);

  UnwrittenBlocks(Index delivered, const HostBlas& host, Visitor* visit)
      : delivered_(delivered), host_(host), visit_(visit) {}

  // The replay uses no device memory, so it ignores a plan that has too little. Such a plan may be
  // the very reason why the call failed, and the host must still finish that call.
  void exceed_plan() override {}

  void note_tile(const Problem& problem, const Block& tile) override {
    const Index done = std::min(delivered_, tile.size());
    delivered_ -= done;
    if (done < tile.size()) visit_(problem, block_after(problem, tile, done), host_);
  }

 private:
  Index delivered_;
  const HostBlas& host_;
  Visitor* visit_;
};

void apply_alpha(const Problem& problem, const Block& block, const HostBlas& host) {
  host.run(scaling(problem.alpha, problem.c.block(block)));
}

void compute(const Problem& problem, const Block& block, const HostBlas& host) {
  Problem rest = problem;
  if (problem.needs_alpha_first()) rest.alpha = 1;
  for (const Problem& part : parts_for(rest, block)) host.run(part);
}

// Whether the result has a NaN although no input had one, as after Inf - Inf or 0 * Inf. The host's
// BLAS would then have raised the floating-point flag FE_INVALID.
bool has_created_nan(Job job, const OperandMagnitudes& inputs) {
  if (inputs.is_finite() || inputs.a.has_nan || inputs.b.has_nan) return false;
  for (const Problem& problem : job) {
    for (Index i = 0; !problem.is_degenerate() && i < problem.count; ++i) {
      if (magnitudes_of(problem.item(i).c).has_nan) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Reason> BlasRoutine::run(DeviceJob& device, const DevicePlan& plan) const {
  return run_with({}, device, plan);
}

std::optional<Reason> BlasRoutine::run_with(const ResidentInputs& resident, DeviceJob& device,
                                            const DevicePlan& plan) const {
  Pipeline& pipeline = device.pipeline;
  if (divisible() != nullptr && divisible()->count == 1) pipeline.expect_result(divisible()->c);
  if (job().front().is_in_place()) pipeline.favour_downloads();
  schedule(job(), plan.tiles, device.limits, pipeline, resident);
  pipeline.finish();
  if (pipeline.verdict() == Verdict::doubtful) return Reason::doubtful_result;
  if (pipeline.verdict() == Verdict::unusual) return Reason::extreme_values;
  if (has_created_nan(job(), pipeline.inputs(job().back()))) device.raised_flags |= FE_INVALID;
  return std::nullopt;
}

bool BlasRoutine::can_start_over() const {
  return std::ranges::none_of(job(), &Problem::reads_output);
}

Index BlasRoutine::finish(const Progress& progress, const DevicePlan* plan,
                          const HostBlas& host) const noexcept {
  if (progress.has_begun() && !progress.is_complete) {
    const auto for_each_block = [&](UnwrittenBlocks::Visitor* visit) {
      UnwrittenBlocks unwritten(progress.elements, host, visit);
      schedule(job(), plan->tiles, {}, unwritten);
    };
    if (job().front().needs_alpha_first()) for_each_block(apply_alpha);
    for_each_block(compute);
  }
  for (const Problem& problem : job()) {
    if (!progress.has_begun() || problem.is_degenerate()) host.run(problem);
  }
  return 0;
}

}  // namespace offblas
