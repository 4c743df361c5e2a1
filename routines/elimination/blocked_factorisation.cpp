#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// Each turn of the loop applies one factorised block of columns to the trailing matrix. During the
// first turns the matrix is still being uploaded, so a block updates only the columns that have
// arrived. Columns that arrive later catch up by applying all earlier blocks in order.
void BlockedFactorisation::emit(Index strip_columns) {
  const Blocking& blocking = stream_.blocking();
  const Index length = std::min(a_.rows, a_.cols), width = blocking.block;
  const Index early_turns = std::min(blocking.early_blocks, ceil_div(length, width));
  Range block{0, std::min(width, length)};
  Index arrived = 0;
  // Uploads the columns before `end` that are still missing, and returns their range.
  const auto upload_up_to = [&](Index end) {
    const Range fresh{arrived, std::clamp(end, arrived, a_.cols)};
    for_each_part(fresh, strip_columns,
                  [&](Range cols) { stream_.upload_columns(from_, cols, input); });
    arrived = fresh.end;
    return fresh;
  };
  // How many columns are uploaded by the given turn: the whole matrix after `early_turns` turns,
  // and always at least two blocks beyond the current one.
  const auto arrived_by = [&](Index turn) {
    return round_up(std::max((turn + 3) * width, ceil_div(a_.cols * (turn + 1), early_turns)),
                    width);
  };
  const auto update = [&](std::span<const BlockUpdate> updates, Range cols) {
    const auto update_strip = [&](Range strip) {
      for (const BlockUpdate& each : updates) {
        // Successive updates of one strip of columns depend on each other and cannot overlap, so
        // they reuse the same scratch memory.
        const Arena::Scope scope(
            stream_.arena(), &each == &updates.back() ? Arena::Reuse::late : Arena::Reuse::in_turn);
        apply(each, strip);
      }
    };
    stream_.for_each_strip(cols, strip_columns, update_strip, Stream::Strips::beside_critical_path);
  };

  upload_up_to(block.end);
  upload_up_to(2 * width);
  std::vector<BlockUpdate> updates;
  std::optional<Arena::Scope> scope_of_updates(std::in_place, stream_.arena(), Arena::Reuse::late);
  for (Index turn = 0; !block.is_empty(); ++turn) {
    const Range next{block.end, std::min(block.end + width, length)};
    const Range fresh = upload_up_to(arrived_by(turn));
    if (turn == 0) stream_.with_priority([&] { factorise(block); });
    if (block.end < a_.cols) {
      // Once no more columns arrive, none has to catch up, and the earlier packed blocks are freed.
      if (fresh.is_empty()) {
        updates.clear();
        scope_of_updates.emplace(stream_.arena(), Arena::Reuse::late);
      }
      // Look-ahead: the next block is updated and factorised first, on the priority queue, so that
      // its panels run while the rest of the trailing matrix is being updated.
      stream_.with_priority([&] {
        updates.push_back(prepare(block));
        if (next.is_empty()) return;
        {
          const Arena::Scope scope(stream_.arena());
          apply(updates.back(), next);
        }
        factorise(next);
      });
      update({&updates.back(), 1}, {next.end, fresh.begin});
      update(updates, fresh);
    }
    apply_backward(block, {0, block.begin});
    block = next;
  }
}

// Factorises one block of columns by recursive halving down to single panels, so that most of the
// block's flops run in the fast multiply kernel instead of the panel kernel.
void BlockedFactorisation::factorise(Range cols) {
  const Index panel = panel_width(cols);
  const Arena::Scope scope(stream_.arena());
  if (cols.size() <= panel) return factorise_panel(cols);
  const Range left{cols.begin, cols.begin + round_up(cols.size() / 2, panel)};
  const Range right{left.end, cols.end};
  factorise(left);
  {
    const Arena::Scope scope_of_update(stream_.arena());
    apply(prepare(left), right);
  }
  factorise(right);
  apply_backward(right, left);
}

void BlockedFactorisation::subtract_product(const PackedView& left, const PackedView& right,
                                            Range cols) {
  if (left.rows > 0)
    stream_.gemm({left, right, rows_from(a_.rows - left.rows, cols), /*alpha=*/-1, /*beta=*/1});
}

Work factorisation_work(Factorisation kind, Family family, const MatrixView& a, double share) {
  const Index length = std::min(a.rows, a.cols);
  const auto least = static_cast<double>(length);
  const auto most = static_cast<double>(std::max(a.rows, a.cols));
  return {.precision = a.precision,
          .family = family,
          .m = a.rows,
          .n = a.cols,
          .k = a.cols,
          .flops = share * (is_complex(a.precision) ? 4 : 1) * least * least * (most - least / 3),
          .bytes = 2 * a.stored_bytes(),
          .panel_work = panel_work(kind, a.precision, a.rows, length, a.rows)};
}

}  // namespace offblas
