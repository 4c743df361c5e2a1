#include "offload/device_blas/workspace.hpp"

#include <atomic>

#include "offload/device_blas/emit.hpp"
#include "offload/verify/tile_check.hpp"

namespace offblas {

void Workspace::reserve(const PoolBytes& bytes) {
  const PoolBytes wanted = grown(capacity_, bytes, total_limit_);
  if (wanted == capacity_) return;
  steps_.run(command::Reserve{wanted, total_limit_});
  capacity_ = wanted;
  used_ = {};
  staged_ = {};
}

Region Workspace::allocate(Pool pool, Index bytes) {
  const Index size = round_up(bytes, kAlignment);
  const Index capacity = capacity_[index_of(pool)];
  if (size > capacity) steps_.exceed_plan();
  Index& used = used_[index_of(pool)];
  if (used + size > capacity) used = 0;
  used += size;
  return {pool, used - size, size};
}

PackedView Workspace::allocate_packed(const PackedLayout& layout, Index rows, Index depth) {
  const Region region = allocate(layout.operand == Operand::left ? Pool::left : Pool::right,
                                 layout.bytes(rows, depth));
  return {layout, region.pool, region.offset, layout.micro_panel_bytes(depth), rows, depth};
}

DeviceMatrix Workspace::upload(const MatrixView& from) {
  for (const Staged& staged : staged_) {
    if (staged.source.is_same_memory(from)) return dense_like(from, staged.region);
  }
  const Region region = allocate(Pool::staging, from.bytes());
  for (Staged& staged : staged_) {
    if (staged.region.overlaps(region)) staged = {};
  }
  std::shift_right(staged_.begin(), staged_.end(), 1);
  staged_.front() = {from, region};
  steps_.upload({from.by_columns()}, region);
  return dense_like(from, region);
}

void Workspace::multiply(const command::Multiply& product, const ComputeUnits& units) {
  emit_multiply(steps_, product, units,
                [this](Index bytes) { return allocate(Pool::partials, bytes); });
}

void Workspace::deliver(const Problem& problem, const Block& block, const Region& region,
                        const DeviceMatrix& values) {
  const Block sample = choose_sample(problem, block);
  const Block local{sample.rows.shifted(-block.rows.begin), sample.cols.shifted(-block.cols.begin)};
  DeviceMatrix sampled = values.block(local);
  // The inputs of a solve do not tell whether it will overflow, so the device looks.
  const bool scans = problem.operation == Operation::triangular_solve;
  static std::atomic<std::uint64_t> alarms_set = 0;
  const auto alarm = static_cast<std::int64_t>(scans ? ++alarms_set * 0x9e3779b97f4a7c15 : 0);
  const Region ahead{region.pool, region.offset, sample_bytes(problem, block.rows.size())};
  if (scans || region.bytes - ahead.bytes > steps_.whole_download_bytes()) {
    steps_.run(command::Gather{sampled, ahead, scans ? values.extent() : Region{}, alarm});
    sampled.offset = 0;
    sampled.row_stride = 1;
    sampled.col_stride = sampled.rows;
  } else {
    sampled.offset -= region.offset / element_bytes(problem.precision());
  }
  steps_.download(region, problem, {block, sample, sampled, alarm});
}

Index delivery_bytes(const Problem& problem, const Block& block) {
  return sample_bytes(problem, block.rows.size()) +
         round_up(problem.c.block(block).bytes(), kAlignment);
}

Region values_within(const Region& region, const Problem& problem, const Block& block) {
  const Index ahead = sample_bytes(problem, block.rows.size());
  return {region.pool, region.offset + ahead, region.bytes - ahead};
}

DeviceMatrix dense_like(const MatrixView& host, const Region& region) {
  const MatrixView lines = host.by_columns();
  DeviceMatrix view = dense_by_columns(region, host.precision, lines.rows, lines.cols);
  view.conjugated = host.conjugated;
  view.shape = lines.shape;
  return host.lies_by_columns() ? view : view.transposed();
}

}  // namespace offblas
