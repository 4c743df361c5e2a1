#pragma once

#include "offload/protocol/commands/multiply.hpp"

namespace offblas::command {

// Finishes the result tiles that a Multiply has computed by split-K, by adding up their partial
// sums. The order of the additions is fixed, so the result is reproducible.
struct Reduce {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::reduce};

  Multiply operands;  // The same Multiply that has produced the partial sums.

  const DeviceMatrix& subject() const { return operands.result; }
  Footprint footprint() const {
    return {.written = {operands.result.extent()}, .read = {operands.partials}};
  }
  StreamCost cost(const Blocking&) const { return {}; }

  void validate(const Validator& check) const {
    operands.validate(check);
    require_valid(operands.split.tiles > 0, "there is nothing to reduce");
  }

  void launch(Launches& launches) const {
    const Index pairs = Index{launches.variant.tile_m} / 2 * launches.variant.tile_n;
    const Grid grid{.items = {pairs, operands.split.tiles},
                    .group = {std::min(pairs, launches.max_group_size("reduce")), 1}};
    operands.append_split_operands(launches.add("reduce", grid));
  }
};

}  // namespace offblas::command
