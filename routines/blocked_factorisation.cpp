#include "routines/blocked_factorisation.hpp"

namespace offblas {

// In its first turns a block updates only the columns that have arrived. Those that arrive later
// catch up with all blocks before them.
void BlockedFactorisation::emit(Index strip_columns) {
  const Blocking& blocking = stream_.blocking();
  const Index length = std::min(a_.rows, a_.cols), width = blocking.block;
  const Index early_turns = std::min(blocking.early_blocks, ceil_div(length, width));
  // With spare ones, the blocks after the early ones need not wait until all columns have caught
  // up.
  const Index slots = std::min(2 * early_turns, early_turns + kBlockSlots - 1);
  Range block{0, std::min(width, length)};
  Index arrived = 0, strip_turn = 0;
  const auto upload_up_to = [&](Index end) {
    const Range fresh{arrived, std::clamp(end, arrived, a_.cols)};
    for_each_part(fresh, strip_columns,
                  [&](Range cols) { stream_.upload_columns(from_, cols, input); });
    arrived = fresh.end;
    return fresh;
  };
  const auto arrived_by = [&](Index turn) {
    return round_up(std::max((turn + 3) * width, ceil_div(a_.cols * (turn + 1), early_turns)),
                    width);
  };
  const auto update = [&](std::span<const BlockUpdate> updates, Range cols) {
    for_each_part(cols, strip_columns, [&](Range strip) {
      const Index slot = 1 + strip_turn++ % (kStripSlots - 1);
      for (const BlockUpdate& each : updates) apply(each, strip, slot);
    });
  };

  upload_up_to(block.end);
  upload_up_to(2 * width);
  std::vector<BlockUpdate> updates;
  for (Index turn = 0; !block.is_empty(); ++turn) {
    const Range next{block.end, std::min(block.end + width, length)};
    const Range fresh = upload_up_to(arrived_by(turn));
    if (turn == 0) stream_.with_priority([&] { factorise(block); });
    if (block.end < a_.cols) {
      if (fresh.is_empty()) updates.clear();
      // Look-ahead: the next block's panels come first, and overlap the rest of this update.
      stream_.with_priority([&] {
        updates.push_back(prepare(block, 1 + turn % slots));
        if (next.is_empty()) return;
        apply(updates.back(), next, 0);
        factorise(next);
      });
      update({&updates.back(), 1}, {next.end, fresh.begin});
      update(updates, fresh);
    }
    apply_backward(block, {0, block.begin});
    block = next;
  }
}

// By halves, so that most of a block's own work is the multiply's too.
void BlockedFactorisation::factorise(Range cols) {
  const Index panel = stream_.blocking().panel;
  if (cols.size() <= panel) return factorise_panel(cols);
  const Range left{cols.begin, cols.begin + round_up(cols.size() / 2, panel)};
  const Range right{left.end, cols.end};
  factorise(left);
  apply(prepare(left, 0), right, 0);
  factorise(right);
  apply_backward(right, left);
}

void BlockedFactorisation::subtract(const PackedView& left, const PackedView& right, Range cols,
                                    Index slot) {
  if (left.rows > 0) stream_.gemm({left, right, from_row(a_.rows - left.rows, cols), -1, 1}, slot);
}

Work factorisation_work(Factorisation kind, Family family, const MatrixView& a, double share) {
  const Index length = std::min(a.rows, a.cols);
  const auto least = static_cast<double>(length);
  const auto most = static_cast<double>(std::max(a.rows, a.cols));
  return {a.precision,
          family,
          a.rows,
          a.cols,
          a.cols,
          share * (is_complex(a.precision) ? 4 : 1) * least * least * (most - least / 3),
          2 * a.stored_bytes(),
          1,
          panel_work(kind, a.precision, a.rows, length, a.rows)};
}

}  // namespace offblas
