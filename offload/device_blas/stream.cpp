#include "offload/device_blas/stream.hpp"

#include "offload/device_blas/emit.hpp"
#include "offload/device_blas/workspace.hpp"

namespace offblas {
namespace {

constexpr std::array<Pool, kScratchUses> kPoolOfScratch{Pool::left,   Pool::left,   Pool::left,
                                                        Pool::right,  Pool::right,  Pool::result,
                                                        Pool::result, Pool::result, Pool::partials};

}  // namespace

Region StreamMemory::region(Scratch use, Index slot) const {
  const auto index = static_cast<std::size_t>(use);
  const Pool pool = kPoolOfScratch[index];
  Index offset = pool == Pool::result ? matrices : 0;
  for (std::size_t earlier = 0; earlier <= index; ++earlier) {
    for (Index i = 0; kPoolOfScratch[earlier] == pool && i < (earlier < index ? kMaxSlots : slot);
         ++i)
      offset += scratch[earlier][i];
  }
  return {pool, offset, scratch[index][slot]};
}

PoolBytes StreamMemory::pool_bytes() const {
  PoolBytes pools{};
  pools[index_of(Pool::staging)] = kStagedParts * staged;
  pools[index_of(Pool::result)] = matrices;
  for (std::size_t use = 0; use < scratch.size(); ++use) {
    for (const Index bytes : scratch[use]) pools[index_of(kPoolOfScratch[use])] += bytes;
  }
  return pools;
}

// Only a dry run may grow the plan. In a real run that would move the regions behind this one, and
// make them overlap what they already hold.
void Stream::require_room(Index& planned, Index bytes) {
  if (bytes > planned && !is_dry()) steps_.exceed_plan();
  planned = std::max(planned, bytes);
}

Region Stream::scratch(Scratch use, Index slot, Index bytes) {
  require_room(memory_.scratch[static_cast<std::size_t>(use)][slot], round_up(bytes, kAlignment));
  return memory_.region(use, slot);
}

void Stream::stage_at_least(Index bytes) {
  require_room(memory_.staged, round_up(bytes, kAlignment));
}

void Stream::make_room_for(const std::function<void()>& emit) {
  if (!is_dry()) return;
  const StreamCost before = cost_;
  emit();
  cost_ = before;
}

void Stream::equalise_strip_slots(Scratch use) {
  if (!is_dry()) return;
  const auto slots = std::span(memory_.scratch[static_cast<std::size_t>(use)]).first(kStripSlots);
  std::ranges::fill(slots, std::ranges::max(slots));
}

// Work in other slots mostly hides behind that of the first.
void Stream::count_launches(Index count, Index slot) {
  cost_.launches += static_cast<double>(count) / (slot == 0 ? 1 : 8);
}

DeviceMatrix Stream::allocate_dense(Index rows, Index cols) {
  const Region region{Pool::result, next_matrix_,
                      round_up(rows * cols * element_bytes(precision_), kAlignment)};
  next_matrix_ += region.bytes;
  require_room(memory_.matrices, next_matrix_);
  return dense_by_columns(region, precision_, rows, cols);
}

DeviceMatrix Stream::allocate(Index rows, Index cols) {
  // Each column begins with a sector of the device's memory.
  const Index ld = round_up(rows, 32 / element_bytes(precision_));
  return allocate_dense(ld, cols).row_range({0, rows});
}

void Stream::copy(const DeviceMatrix& from, const DeviceMatrix& to, bool conjugates) {
  steps_.run(command::Copy{from, to, conjugates});
}

void Stream::copy_scaled(double factor, const DeviceMatrix& from, const DeviceMatrix& to) {
  steps_.run(command::Copy{from, to, false, factor});
}

void Stream::laswp(const DeviceMatrix& matrix, const DeviceMatrix& pivots, Index base) {
  if (matrix.cols > 0) steps_.run(command::Laswp{matrix, pivots, base});
}

void Stream::undo_laswp(const DeviceMatrix& matrix, const DeviceMatrix& pivots) {
  steps_.run(command::Laswp{matrix, pivots, 0, /*undoes=*/true});
}

void Stream::make_largest_components_positive(const DeviceMatrix& vectors) {
  steps_.run(command::Orient{vectors});
  count_launches(1, 0);
}

void Stream::gemm(double alpha, const DeviceMatrix& left, const DeviceMatrix& right, double beta,
                  const DeviceMatrix& result) {
  for_each_part({0, left.cols}, std::max(blocking_.block, kWidestPanel), [&](Range depth) {
    const PackedView packed_left =
        pack(left.shaped_block({{0, left.rows}, depth}), Scratch::below, 0);
    for_each_part({0, result.cols}, blocking_.strip, [&](Range cols) {
      const Index slot = cols.begin / blocking_.strip % kStripSlots;
      gemm({packed_left, pack(right.shaped_block({depth, cols}).transposed(), Scratch::known, slot),
            result.col_range(cols), alpha, depth.begin == 0 ? beta : 1},
           slot);
    });
  });
}

void Stream::trsm(const DeviceMatrix& triangle, const DeviceMatrix& x, bool is_x_lower) {
  const Structure structure = triangle.shape.structure;
  // An upper triangle is a lower one read from its far corner.
  if (!triangle.shape.lower) {
    const DeviceMatrix reversed = triangle.rows_reversed().cols_reversed();
    return trsm(reversed.as_triangle(structure, true), x.rows_reversed());
  }
  Index turn = 0;
  for_each_part({0, x.rows}, blocking_.block, [&](Range block) {
    const Range rest{block.end, x.rows};
    const Index slot = turn++ % kBlockSlots;
    const PackedView diagonal =
        pack(triangle.block({block, block}).as_triangle(structure, true), Scratch::triangle, slot);
    const PackedView below =
        rest.is_empty() ? PackedView{} : pack(triangle.block({rest, block}), Scratch::below, slot);
    for_each_part({0, is_x_lower ? block.end : x.cols}, blocking_.strip, [&](Range cols) {
      const Index strip_slot = cols.begin / blocking_.strip % kStripSlots;
      const PackedView known = solve_block(diagonal, x.block({block, cols}), strip_slot);
      if (!rest.is_empty()) gemm({below, known, x.block({rest, cols}), -1, 1}, strip_slot);
    });
  });
}

DeviceMatrix Stream::gemv(const DeviceMatrix& matrix, const DeviceMatrix& probes) {
  const DeviceMatrix product = allocate_dense(matrix.rows, command::kProbeColumns);
  steps_.run(command::ProbeGemv{matrix, probes, product});
  count_launches(1, 0);
  return product;
}

Equation Stream::equation(const DeviceMatrix& left, const ProbeProduct& right) {
  if (verifier_ != nullptr) {
    verifier_->expect(left);
    verifier_->expect(right.on_device);
  }
  return {left, right};
}

DeviceMatrix Stream::scaled(double factor, const DeviceMatrix& product) {
  const DeviceMatrix result = allocate_dense(product.rows, product.cols);
  copy_scaled(factor, product, result);
  return result;
}

Sealed Stream::seal(const DeviceMatrix& result) {
  const Sealed sealed{result, allocate_dense(1, result.cols),
                      static_cast<std::uint32_t>(random_bits() >> 32)};
  steps_.run(command::Checksum{result, sealed.checksums, sealed.salt});
  count_launches(1, 0);
  if (verifier_ != nullptr) verifier_->expect(sealed.checksums);
  return sealed;
}

void Stream::with_priority(const std::function<void()>& emit) {
  steps_.run(command::Priority{true});
  emit();
  steps_.run(command::Priority{false});
}

void Stream::factorise_panel(Factorisation kind, const DeviceMatrix& columns,
                             const DeviceMatrix& aux, Index base) {
  steps_.run(command::Panel{kind, columns, aux, base});
  cost_.panel_work += panel_work(kind, precision_, columns.rows, columns.cols,
                                 max_cooperative_rows(blocking_.kernel, blocking_.units.count));
}

void Stream::latrd(const DeviceMatrix& square, const DeviceMatrix& work, Index width) {
  steps_.run(command::Latrd{square, work, width});
  cost_.panel_work += kLatrdColumn * static_cast<double>(width);
  cost_.memory_bytes += static_cast<double>(width * element_bytes(precision_)) *
                        static_cast<double>(square.rows * square.rows) / 2;
}

void Stream::labrd(const DeviceMatrix& matrix, const DeviceMatrix& work, Index width) {
  steps_.run(command::Labrd{matrix, work, width});
  cost_.panel_work += kLatrdColumn * static_cast<double>(2 * width);
  // Each group of rows adds up the same sums again, which counts in a very tall matrix.
  const Index passes = 2 * matrix.cols + matrix.rows / 64;
  cost_.memory_bytes += static_cast<double>(width * element_bytes(precision_)) *
                        static_cast<double>(matrix.rows * passes);
}

DeviceMatrix Stream::scratch_matrix(Index rows, Index cols, Scratch use, Index slot) {
  return dense_by_columns(scratch(use, slot, rows * cols * element_bytes(precision_)), precision_,
                          rows, cols);
}

PackedView Stream::packed(Index rows, Index depth, Scratch use, Index slot) {
  const bool is_left = kPoolOfScratch[static_cast<std::size_t>(use)] == Pool::left;
  const PackedLayout layout{blocking_.kernel, precision_, is_left ? Operand::left : Operand::right};
  const Region region = scratch(use, slot, layout.bytes(rows, depth));
  return {layout, region.pool, region.offset, layout.micro_panel_bytes(depth), rows, depth};
}

PackedView Stream::pack(const DeviceMatrix& from, Scratch use, Index slot) {
  const PackedView to = packed(from.rows, from.cols, use, slot);
  steps_.run(command::Pack{from, to});
  count_launches(1, slot);
  return to;
}

void Stream::gemm(const command::Multiply& product, Index slot) {
  // A run that the data has led off the dry run's way may find less room, or none.
  const Index available = is_dry() ? INT64_MAX : memory_.region(Scratch::partials, slot).bytes;
  double flops = static_cast<double>(flops_per_term(precision_) * product.left.depth) *
                 static_cast<double>(product.result.rows * product.result.cols);
  std::optional<Emulation> emulation = blocking_.emulation;
  if (emulation) emulation->room = std::min(emulation->room, available);
  if (const auto sizes = emulation ? emulated_parts(product, *emulation) : std::nullopt) {
    emit_emulated(steps_, product, emulation->kernel, *sizes,
                  [&](Index bytes) { return scratch(Scratch::partials, slot, bytes); });
    // As many as the native kernel would do in that time.
    flops *= static_cast<double>(blocking_.units.count) * blocking_.units.flops_rate /
             emulation->rate(precision_, *sizes);
  } else {
    const Index room = blocking_.units.count * tile_bytes(blocking_.kernel, precision_);
    emit_multiply(steps_, product, available >= room ? blocking_.units : ComputeUnits{},
                  [&](Index) { return scratch(Scratch::partials, slot, room); });
  }
  count_launches(1, slot);
  cost_.flops += flops;
}

PackedView Stream::solve_block(const PackedView& triangle, const DeviceMatrix& x, Index slot,
                               bool is_lower) {
  const PackedView known = packed(x.cols, x.rows, Scratch::known, slot);
  emit_diagonal_block(steps_, {{triangle, known, x, 1, 1}, is_lower, /*solves=*/true},
                      [&](const command::Multiply& product) { gemm(product, slot); });
  count_launches(ceil_div(x.rows, blocking_.kernel.granule()), slot);
  return known;
}

void Stream::project(const PackedView& adjoint, const DeviceMatrix& columns,
                     const DeviceMatrix& result, Index slot, Index longest_reals) {
  const Index longest_sum =
      std::max<Index>(longest_reals / parts(precision_), blocking_.kernel.tile_k);
  const PackedView right = pack(columns.transposed(), Scratch::columns, slot);
  const Index tiles = tile_count(blocking_.kernel, precision_, result.rows, result.cols);
  const SplitK split = choose_split_k(adjoint.layout, tiles, adjoint.depth, blocking_.units);
  const Index launch_depth = longest_sum * (split.tiles == tiles ? split.parts : 1);

  // The launches of a long projection add up in a tree. Whether there is room for its subtotals
  // depends on the depth alone, so that the dry run has always made that room.
  constexpr Index kLevels = 2, kLeastBranches = 16;
  const Index levels = adjoint.depth > kLeastBranches * kLongestProjection ? kLevels : 0;
  const DeviceMatrix subtotals =
      scratch_matrix(result.rows, levels * result.cols, Scratch::subtotals, slot);
  const Index whole_launches = adjoint.depth / launch_depth;
  const Index branches =
      std::max<Index>(kLeastBranches, std::lround(std::cbrt(static_cast<double>(whole_launches))));

  // Leaves the product over `depth` in `to`, with the help of so many levels of subtotals.
  const std::function<void(Range, const DeviceMatrix&, Index)> add_up =
      [&](Range depth, const DeviceMatrix& to, Index levels_left) {
        const Index launches = ceil_div(depth.size(), launch_depth);
        const bool has_subtotals = levels_left > 0 && launches > branches;
        const Index step = launch_depth * (has_subtotals ? ceil_div(launches, branches) : 1);
        for_each_part(depth, step, [&](Range part) {
          const bool is_first = part.begin == depth.begin;
          if (!has_subtotals) {
            return gemm({adjoint.block({0, adjoint.rows}, part), right.block({0, right.rows}, part),
                         to, 1, is_first ? 0.0 : 1.0},
                        slot);
          }
          if (is_first) return add_up(part, to, levels_left - 1);
          const DeviceMatrix subtotal =
              subtotals.col_range(Range{0, to.cols}.shifted((levels_left - 1) * to.cols));
          add_up(part, subtotal, levels_left - 1);
          steps_.run(command::Copy{.from = subtotal, .to = to, .adds = true});
        });
      };
  add_up({0, adjoint.depth}, result, levels);
}

}  // namespace offblas
