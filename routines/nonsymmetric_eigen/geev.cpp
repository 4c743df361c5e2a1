#include "routines/nonsymmetric_eigen/geev.hpp"

#include "routines/nonsymmetric_eigen/balancing.hpp"

namespace offblas {
namespace {

double one_norm(const HostBlas& host, const MatrixView& matrix) {
  std::vector<double> sums(matrix.cols);
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for_each_column_in_parallel(host, matrix, [&](Index col) {
      double sum = 0;
      for (Index row = 0; row < matrix.rows; ++row) sum += std::abs(get<Element>(matrix, row, col));
      sums[col] = sum;
    });
  });
  return std::ranges::max(sums);
}

// Gives a vector the 2-norm 1, and turns a complex one so that its largest component is real.
template <class Element>
void normalise(const Eigenvector<Element>& vector, Index length) {
  const double scale = std::ldexp(1.0, -std::ilogb(vector.largest({0, length})));
  double squares = 0, largest_square = 0;
  Index largest = 0;
  for (Index row = 0; row < length; ++row) {
    const Scalar value = scale * vector[row];
    const double square = value.real() * value.real() + value.imag() * value.imag();
    squares += square;
    if (square > largest_square) largest_square = square, largest = row;
  }
  const double factor = scale / std::sqrt(squares);
  if (std::is_floating_point_v<Element> && vector.second == nullptr)
    return vector.scale({0, length}, factor);
  const Scalar turn = factor * (scale * std::conj(vector[largest]) / std::sqrt(largest_square));
  for (Index row = 0; row < length; ++row) vector.set(row, scaled(turn, vector[row]));
  vector.set(largest, vector[largest].real());
}

// Takes the eigenvectors of the balanced matrix to the final ones.
void finish_vectors(const HostBlas& host, const QuasiTriangle& t, const Balancing& balancing,
                    VectorSide side, const MatrixView& vectors) {
  const Range all{0, t.order()};
  with_element_type(vectors.precision, [&]<class Element>(Element) {
    const auto finish = [&](const Eigenvector<Element>& vector) {
      // A vector near 1 leaves room for the factors of the balancing.
      vector.scale(all, std::ldexp(1.0, -std::ilogb(vector.largest(all))));
      balancing.undo(vector.first, side == VectorSide::left);
      if (vector.second != nullptr) balancing.undo(vector.second, side == VectorSide::left);
      normalise(vector, all.end);
    };
    for_each_eigenvector<Element>(host, t, vectors, finish);
  });
}

// Has the host's trsna write the condition numbers.
void estimate_conditions(const HostBlas& host, const Geev::Expert& outputs, const MatrixView& t,
                         const MatrixView& left, const MatrixView& right) {
  const Index n = t.rows;
  const ScratchMatrix work(t.precision, n, n + 6);
  std::vector<Index> integers(2 * n);  // A complex routine takes this array for its reals.
  Index found = 0;
  copy_with_zeros(host, QuasiTriangle{t}.stored(), t);  // trsna reads a little below the blocks.
  host.lapack.call("fortran_trsna", outputs.sense, 'A', integers.data(), n, t, left, right,
                   outputs.rconde, outputs.rcondv, n, &found, MatrixView(work), integers.data());
}

}  // namespace

Composition Geev::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  const SchurDecomposition schur(parts, a, needs_schur_form());
  copy_stored(host, a, schur.t);
  const std::optional<Balancing> balancing = Balancing::of(host, schur.t, balancing_job);
  if (!balancing) return {.declined = Reason::extreme_values};
  const double norm = expert ? one_norm(host, schur.t) : 0;
  if (!schur.compute(balancing->block)) return {.declined = Reason::unusual_matrix};

  // The right vectors replace the Schur vectors, so the left ones need a copy of those.
  const QuasiTriangle t{schur.t};
  const ScratchMatrix own_left(a);
  const auto transform = [&](VectorSide side, const MatrixView& basis) {
    const ScratchMatrix vectors(a);
    run_part(parts, back_transformation(basis, schur_eigenvectors(parts, t, side, vectors)));
  };
  if (left) {
    copy_stored(host, schur.z, own_left);
    transform(VectorSide::left, own_left);
  }
  if (right) transform(VectorSide::right, schur.z);
  if (expert && expert->sense != 'N')
    estimate_conditions(host, *expert, schur.t, own_left, schur.z);

  const auto deliver = [&](VectorSide side, const MatrixView& own, const MatrixView& callers) {
    finish_vectors(host, t, *balancing, side, own);
    copy_stored(host, own, callers);
  };
  if (left) deliver(VectorSide::left, own_left, *left);
  if (right) deliver(VectorSide::right, schur.z, *right);
  eigenvalues.store(t);
  // What geev leaves in `a` is not specified, but geevx leaves the Schur form.
  if (!expert) return {};
  if (needs_schur_form()) copy_with_zeros(host, t.stored(), a);
  expert->ilo.set(0, balancing->block.begin + 1);
  expert->ihi.set(0, balancing->block.end);
  fill_matrix(expert->scale, [&](Index row, Index) { return balancing->scale[row]; });
  fill_matrix(expert->norm, [&](Index, Index) { return norm; });
  return {};
}

}  // namespace offblas
