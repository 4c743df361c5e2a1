#include "offload/device_blas/tile_emitter.hpp"

#include <utility>

#include "offload/device_blas/emit.hpp"

namespace offblas {

void TileEmitter::reserve(const PoolBytes& bytes) {
  const PoolBytes wanted = grown(arena_.plan().rings, bytes, total_limit_);
  if (wanted == arena_.plan().rings) return;
  steps_.run(
      command::Reserve{wanted, total_limit_, /*keeps_resident=*/resident_.confirm != nullptr});
  arena_ = Arena(steps_, MemoryPlan{.rings = wanted});
  staged_ = {};
}

PackedView TileEmitter::allocate_packed(const PackedLayout& layout, Index rows, Index depth) {
  return packed_in(allocate(pool_of(layout.operand), layout.bytes(rows, depth)), layout, rows,
                   depth);
}

void TileEmitter::begin(const Problem& problem, const TilePlan& plan) {
  problem_ = problem;
  emulation_ = plan.emulation;
  sums_later_ = plan.thin_with && problem.operation != Operation::triangular_solve;
  if (steps_.window_bytes() == 0) return;
  check_ = std::make_shared<BlasCheck>(problem, plan, steps_, [this](const MatrixView& operand) {
    ResidentCopy* copy = resident_.copy_of(operand);
    return copy != nullptr ? &copy->sums : nullptr;
  });
}

DeviceMatrix TileEmitter::upload(Operand operand, Index term, const MatrixView& matrix,
                                 const Block& block) {
  if (const ResidentCopy* copy = resident_.copy_of(matrix))
    return copy->locate(matrix).shaped_block(block);
  const MatrixView source = matrix.block(block);
  return upload(source,
                check_ && !sums_later_ ? Taps{check_->tap(operand, term, source, block)} : Taps{});
}

DeviceMatrix TileEmitter::upload_mirrored(Operand operand, const MatrixView& matrix,
                                          const Block& block, bool is_itself, bool is_image) {
  if (const ResidentCopy* copy = resident_.copy_of(matrix))
    return copy->locate(matrix).shaped_block(block);
  const MatrixView source = matrix.block(block);
  Taps taps;
  if (check_ && is_itself) taps.push_back(check_->tap(operand, 0, source, block));
  if (check_ && is_image)
    taps.push_back(check_->tap_mirror_image(operand, source, block.transposed()));
  return upload(source, std::move(taps));
}

DeviceMatrix TileEmitter::upload(const MatrixView& from, Taps taps) {
  std::erase(taps, nullptr);
  for (const Staged& staged : staged_) {
    if (taps.empty() && staged.source.is_same_memory(from)) return dense_like(from, staged.region);
  }
  const Region region = allocate(Pool::staging, from.bytes());
  for (Staged& staged : staged_) {
    if (staged.region.overlaps(region)) staged = {};
  }
  std::shift_right(staged_.begin(), staged_.end(), 1);
  staged_.front() = {from, region};
  steps_.upload({.lines = from.by_columns(), .taps = std::move(taps)}, region);
  return dense_like(from, region);
}

void TileEmitter::multiply(const command::Multiply& product, const ComputeUnits& units) {
  emit_multiply(steps_, product, units, emulation_,
                [this](Index bytes) { return allocate(Pool::partials, bytes); });
}

void TileEmitter::upload_right_sides(const Block& tile, const Region& region) {
  steps_.upload({.lines = in_write_order(problem_, tile).by_columns(),
                 .taps = check_ ? Taps{check_->tap_right_sides(tile)} : Taps{}},
                region);
}

void TileEmitter::deliver(const Block& tile, const Region& region) {
  if (resident_.confirm && !std::exchange(has_confirmed_, true)) resident_.confirm();
  if (check_ && std::exchange(sums_later_, false)) check_->expect_from_memory(steps_);
  steps_.download(region, {.lines = in_write_order(problem_, tile).by_columns(),
                           .beta = problem_.beta,
                           .check = check_ ? check_->download_check_of(tile) : nullptr});
  steps_.note_tile(problem_, tile);
}

DeviceMatrix dense_like(const MatrixView& host, const Region& region) {
  const MatrixView lines = host.by_columns();
  DeviceMatrix view = dense_by_columns(region, host.precision, lines.rows, lines.cols);
  view.conjugated = host.conjugated;
  view.shape = lines.shape;
  return host.lies_by_columns() ? view : view.transposed();
}

}  // namespace offblas
