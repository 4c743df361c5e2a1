#include "offload/device_blas/resident/resident_slots.hpp"

#include "heuristics/resident_task.hpp"
#include "offload/device_blas/arena.hpp"
#include "system/clock.hpp"

namespace offblas {

ResidentSlots::~ResidentSlots() {
  for (const Slot& slot : slots_) {
    if (slot.copy) slot.copy->give_up();
  }
}

void ResidentSlots::free_lost() {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    std::shared_ptr<ResidentCopy>& copy = slots_[index].copy;
    if (!copy || (!copy->is_lost && channel_.resident_bytes[index] != 0)) continue;
    std::exchange(copy, nullptr)->give_up();
    pipeline_.run(command::Keep::nothing_in(index));
  }
}

void ResidentSlots::make_room(std::span<const ResidentOperand> operands, Index most_bytes) {
  ++uses_;
  for (;; free_lost()) {
    Index bytes = 0;
    std::size_t others = 0;
    Slot* oldest = nullptr;
    for (Slot& slot : slots_) {
      if (!slot.copy) continue;
      if (std::ranges::count(operands, slot.copy, &ResidentOperand::copy) > 0) {
        slot.last_use = uses_;
        continue;
      }
      ++others;
      bytes += resident_copy_bytes(slot.copy->lines);
      if (oldest == nullptr || slot.last_use < oldest->last_use) oldest = &slot;
    }
    if (oldest == nullptr || (bytes <= most_bytes && others + operands.size() <= slots_.size()))
      return;
    oldest->copy->give_up();
  }
}

bool ResidentSlots::upload(const std::shared_ptr<ResidentCopy>& copy, const DeviceLimits& limits) {
  const Seconds start = now();
  const MatrixView& lines = copy->lines;
  const Precision precision = lines.precision;
  const auto index =
      static_cast<std::size_t>(std::ranges::find(slots_, nullptr, &Slot::copy) - slots_.begin());
  slots_.at(index) = {copy, uses_};
  const Work whole{.precision = precision, .bytes = lines.stored_bytes()};
  pipeline_.begin({&whole, 1});
  pipeline_.run(command::Keep{index, resident_copy_bytes(lines)});
  pipeline_.finish();
  if (channel_.resident_bytes[index] == 0) return false;
  copy->on_device = dense_by_columns({pool_of_slot(index)}, precision,
                                     resident_leading_dimension(lines), lines.cols)
                        .row_range({0, lines.rows});

  // The matrix passes through the staging pool, a quarter of which takes one block. A triangle goes
  // in narrow blocks, since a wide one would carry much of the opposite triangle.
  MemoryPlan memory;
  const Index staging_bytes = memory.rings[index_of(Pool::staging)] =
      resident_staging_bytes(limits);
  pipeline_.run(command::Reserve{memory.pool_bytes(), limits.total, /*keeps_resident=*/true});
  Arena arena(pipeline_, memory);
  const Index block_elements = staging_bytes / 4 / element_bytes(precision);
  const Index block_rows = std::min(lines.rows, block_elements);
  const Index block_cols =
      std::min(block_elements / block_rows,
               lines.shape.is_general() ? lines.cols : ceil_div(lines.cols, 16));
  for_each_part({0, lines.cols}, block_cols, [&](Range cols) {
    for_each_part(lines.shape.trimmed({{0, lines.rows}, cols}).rows, block_rows, [&](Range rows) {
      const MatrixView block = lines.block({rows, cols});
      const Region region = arena.allocate_transient(Pool::staging, block.bytes());
      pipeline_.upload({.lines = block}, region);
      pipeline_.run(
          command::CopyForResident{{dense_by_columns(region, precision, block.rows, block.cols),
                                    copy->on_device.block({rows, cols})}});
    });
  });
  pipeline_.finish();
  copy->magnitudes = pipeline_.await_inputs();
  copy->upload_seconds = now() - start;
  return copy->is_on_device = true;
}

}  // namespace offblas
