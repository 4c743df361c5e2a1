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
  const Output& output =
      outputs_.at(count_) = {to, stream_->blocking().transfer_columns(to), order};
  ++count_;
  output.for_each_block([&](const Block& block) {
    Transfer transfer{.lines = to.block(block), .order = order};
    if (verifier_ != nullptr) {
      transfer.check =
          std::make_shared<ColumnCheck>(verifier_->fetch(from.checksums), from.salt, to.shape,
                                        LineLayout{block, false, order == Order::backward});
    }
    stream_->download(from.matrix.block(block), transfer);
  });
}

Progress Commit::progress(Index elements, bool is_complete) const {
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
