#include "offload/verify/host_product.hpp"

#include "problem/elements.hpp"

namespace offblas {

HostProduct::HostProduct(Precision precision, Index cols)
    : probes_(HostMatrix::zeros(precision, cols, command::kProbeColumns)) {
  for (auto& vector : vectors_)
    vector = std::make_shared<Probe>(precision, std::vector{Index{0}, cols});
  fill_matrix(probes_, [&](Index row, Index col) {
    return col < command::kProbeVectors ? vectors_[col]->weight(row) : 1;
  });
}

HostProduct::HostProduct(const MatrixView& matrix) : HostProduct(matrix.precision, matrix.cols) {
  for (const auto& vector : vectors_)
    sums_.push_back(std::make_shared<OperandSums>(vector, matrix.transposed()));
}

Taps HostProduct::taps(const Block& block) {
  Taps taps;
  for (const auto& sums : sums_) {
    const MatrixView whole = sums->matrix().transposed(), part = whole.block(block);
    taps.push_back(sums->tap(part.transposed(), {block.transposed(), whole.lies_by_columns()}));
    if (part.shape.is_mirrored())
      taps.push_back(sums->tap(part, {block, !whole.lies_by_columns()}, /*is_image=*/true));
  }
  return taps;
}

Scalar HostProduct::at(Index row, Index vector) const {
  if (sums_.empty()) return vectors_[vector]->weight(row);
  OperandSums& sums = *sums_[vector];
  return with_element_type(probes_.precision, [&]<class Element>(Element) {
    Scalar all = 0;
    for (Index layer = 0; layer < sums.layers(); ++layer)
      all += *reinterpret_cast<const Element*>(sums.sums(/*group=*/0, layer, row));
    return all;
  });
}

}  // namespace offblas
