#include "routines/blocked_factorisation.hpp"

namespace offblas {

void BlockedFactorisation::emit(Index strip_columns) {
  const Index length = std::min(a_.rows, a_.cols), width = stream_.blocking().block;
  Range block{0, std::min(width, length)};
  factorise(block);
  for (Index turn = 0, strip_turn = 0; !block.is_empty(); ++turn) {
    const Range next{block.end, std::min(block.end + width, length)};
    if (block.end < a_.cols) {
      const BlockUpdate update = prepare(block, 1 + turn % (kBlockSlots - 1));
      // Look-ahead: the next block's panels come first, and overlap the rest of this update.
      if (!next.is_empty()) {
        apply(update, next, 0);
        factorise(next);
      }
      for_each_part({next.end, a_.cols}, strip_columns, [&](Range strip) {
        apply(update, strip, 1 + strip_turn++ % (kStripSlots - 1));
      });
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
