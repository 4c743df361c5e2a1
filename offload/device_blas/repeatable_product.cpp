#include "offload/device_blas/repeatable_product.hpp"

#include "offload/device_blas/schedule.hpp"

namespace offblas {

PoolBytes RepeatableProduct::pool_bytes(const Problem& problem, const DeviceState& device,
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

std::optional<Emulation> RepeatableProduct::emulation_of(const Problem& problem,
                                                         const DeviceState& device) {
  std::optional<Emulation> emulation = device.emulation(problem.precision());
  if (!emulation) return std::nullopt;
  const Index free = device.limits.total - total_of(pool_bytes(problem, device));
  emulation->room =
      std::min({free, device.limits.largest_allocation - 2 * kAlignment,
                emulation->bytes(problem.precision(), {problem.m(), problem.n(), problem.k()})});
  return emulation;
}

RepeatableProduct::RepeatableProduct(DeviceSession& session, const Problem& problem,
                                     const std::optional<Emulation>& emulation)
    : pipeline_(session.pipeline()) {
  const DeviceState& device = session.state();
  const TilePlan plan{.kernel = device.kernel(problem.precision()),
                      .block_m = problem.m(),
                      .block_n = problem.n(),
                      .block_k = problem.k(),
                      .subblock_m = problem.m(),
                      .subblock_n = problem.n(),
                      .strip_length = std::max(problem.m(), problem.n()),
                      .units = device.units(problem.precision()),
                      .pool_bytes = pool_bytes(problem, device, emulation),
                      .emulation = emulation};
  const Work work = work_of(problem);
  pipeline_.begin({&work, 1});
  schedule({&problem, 1}, {&plan, 1}, {}, *this);
  pipeline_.finish();
}

void RepeatableProduct::run(const Command& command) {
  if (std::holds_alternative<command::Reserve>(command)) return pipeline_.run(command);
  kernels_.push_back(command);
}

void RepeatableProduct::compute() {
  for (const Command& kernel : kernels_) pipeline_.run(kernel);
  pipeline_.finish();
}

void RepeatableProduct::deliver() {
  pipeline_.download(download_.first, download_.second);
  pipeline_.finish();
  if (pipeline_.verdict() != Verdict::right) throw failed_check();
}

}  // namespace offblas
