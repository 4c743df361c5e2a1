#include "offload/device_blas/commit.hpp"

#include "offload/verify/column_check.hpp"

namespace offblas {

template <class Visitor>
void Commit::Output::for_each_block(Visitor visit) const {
  for_each_part(
      {0, matrix.cols}, part_columns,
      [&](Range cols) {
        visit(matrix.shape.trimmed({{0, matrix.rows}, cols}));
      },
      order == Order::backward);
}

void Commit::write(const Sealed& from, const MatrixView& to, Order order) {
  const Blocking& blocking = stream_->blocking();
  const bool by_rows = to.row_stride != 1;
  Index part_columns = blocking.transfer_columns(to);
  if (by_rows) {
    const Index column_bytes = to.rows * element_bytes(to.precision);
    part_columns = std::clamp<Index>(blocking.window_bytes / column_bytes, 1, part_columns);
  }
  const Output& output = outputs_.at(count_) = {to, part_columns, order};
  ++count_;
  output.for_each_block([&](const Block& block) {
    const LineLayout layout{block, by_rows, !by_rows && order == Order::backward};
    Transfer transfer{.lines = by_rows ? to.block(block).transposed() : to.block(block),
                      .order = layout.is_backward ? Order::backward : Order::forward};
    stream_->on_host([&] {
      transfer.check =
          std::make_shared<ColumnCheck>(from.checksums.get(), from.salt, to.shape, layout);
    });
    const DeviceMatrix source = from.matrix.block(block);
    stream_->download(by_rows ? source.transposed() : source, transfer);
  });
}

void Commit::write_atomically(const Sealed& from, const MatrixView& to,
                              std::shared_ptr<Backup> overwritten) {
  is_atomic_ = true;
  backups_.at(count_) = std::move(overwritten);
  write(from, to);
}

Progress Commit::conclude(Index elements, bool is_complete) const {
  if (is_atomic_ && !is_complete) {
    for (const std::shared_ptr<Backup>& backup : backups_) {
      if (backup) backup->restore();
    }
    return {};
  }
  Progress progress{.elements = elements, .is_complete = is_complete};
  for (std::size_t i = 0; i < count_; ++i) {
    outputs_[i].for_each_block([&](const Block& block) {
      const Index in_block = std::min(elements, block.size());
      progress.columns[i] += in_block / block.rows.size();
      elements -= in_block;
    });
  }
  return progress;
}

}  // namespace offblas
