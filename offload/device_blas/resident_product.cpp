#include "offload/device_blas/resident_product.hpp"

namespace offblas {

PoolBytes ResidentProduct::pool_bytes(const Problem& problem, const DeviceState& device,
                                      const std::optional<Emulation>& emulation) {
  const KernelParameters& kernel = device.kernels[index_of(problem.precision())].value();
  const auto packed = [&](Operand operand, Index rows) {
    return PackedLayout{kernel, problem.precision(), operand}.bytes(rows, problem.k());
  };
  PoolBytes pools{problem.a.bytes() + problem.b.bytes(), packed(Operand::left, problem.m()),
                  packed(Operand::right, problem.n()), problem.c.bytes(),
                  partials_bytes({kernel, problem.precision(), Operand::left}, problem.k(),
                                 device.units(problem.precision()))};
  Index& partials = pools[index_of(Pool::partials)];
  partials = std::max(partials, emulation ? emulation->room : 0);
  for (Index& bytes : pools) bytes += 2 * kAlignment;
  return pools;
}

std::optional<Emulation> ResidentProduct::emulation_of(const Problem& problem,
                                                       const DeviceState& device) {
  std::optional<Emulation> emulation = device.emulation(problem.precision());
  if (!emulation) return std::nullopt;
  const Index free = device.limits.total - total_of(pool_bytes(problem, device));
  emulation->room =
      std::min({free, device.limits.largest_allocation - 2 * kAlignment,
                emulation->bytes(problem.precision(), {problem.m(), problem.n(), problem.k()})});
  return emulation;
}

ResidentProduct::ResidentProduct(DeviceSession& session, const Problem& problem,
                                 const std::optional<Emulation>& emulation)
    : pipeline_(session.pipeline()),
      problem_(problem),
      units_(session.state().units(problem.precision())),
      workspace_(pipeline_, 0) {
  const KernelParameters& kernel = session.state().kernels[index_of(problem.precision())].value();
  const auto load = [&](Operand operand, const MatrixView& matrix) {
    return command::Pack{workspace_.upload(operand, 0, matrix, matrix.whole()),
                         workspace_.allocate_packed({kernel, problem.precision(), operand},
                                                    matrix.rows, matrix.cols)};
  };
  const Work work = work_of(problem);
  pipeline_.begin({&work, 1});
  workspace_.reserve(pool_bytes(problem, session.state(), emulation));
  const Index m = problem.m(), n = problem.n();
  TilePlan plan{kernel, m, n, problem.k(), m, n, std::max(m, n)};
  plan.emulation = emulation;
  workspace_.begin(problem, plan);
  left_ = load(Operand::left, problem.a);
  right_ = load(Operand::right, problem.b.transposed());
  result_ = workspace_.allocate(Pool::result, problem.c.bytes());
  values_ = dense_like(problem.c, result_);
  pipeline_.finish();
}

void ResidentProduct::run() {
  pipeline_.run(left_);
  pipeline_.run(right_);
  workspace_.multiply({left_.to, right_.to, values_, problem_.alpha, 0}, units_);
  pipeline_.finish();
}

void ResidentProduct::deliver() {
  workspace_.deliver(problem_.c.whole(), result_);
  pipeline_.finish();
  if (pipeline_.verdict() != Verdict::right) throw failed_check();
}

}  // namespace offblas
