#include "workload/probing.hpp"

#include "problem/elements.hpp"
#include "workload/parallel.hpp"

namespace offblas {

// Fewer elements than this are not worth the start of a thread.
constexpr Index kMinElementsPerThread = 1 << 18;

// A shortened SplitMix64. Read as a signed integer, the hash spans -2^63 to 2^63.
double uniform(std::uint64_t counter) {
  std::uint64_t bits = counter * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
  return static_cast<double>(static_cast<std::int64_t>(bits ^ (bits >> 29))) * 0x1p-64;
}

void randomize(const MatrixView& matrix, std::uint64_t seed) {
  const auto fill = [&]<class Real>(Real* values) {
    in_parallel(matrix.size() * parts(matrix.precision), kMinElementsPerThread, [&](Range part) {
      for (Index i = part.begin; i < part.end; ++i) {
        values[i] = static_cast<Real>(uniform(first_counter(seed) + i));
      }
    });
  };
  if (is_double(matrix.precision)) {
    fill(reinterpret_cast<double*>(matrix.data));
  } else {
    fill(reinterpret_cast<float*>(matrix.data));
  }
}

void strengthen_diagonal(const MatrixView& matrix) {
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    const auto diagonal = narrow_to<Element>(2 * std::sqrt(matrix.rows));
    for (Index i = 0; i < matrix.rows; ++i) store(matrix, i, i, diagonal);
  });
}

Vector times(const MatrixView& matrix, const Vector& vector) {
  Vector product(matrix.rows);
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    using Wide = std::conditional_t<std::is_floating_point_v<Element>, double, Scalar>;
    const MatrixView view = matrix;
    const auto term = [&](Index row, Index col) {
      return scaled(narrow_to<Wide>(vector[col]), Wide(load<Element>(view, row, col)));
    };
    in_parallel(view.rows, 1 + kMinElementsPerThread / view.cols, [&](Range rows) {
      // Walk a column-major matrix a few columns at a time, and a row-major one by whole rows, so
      // that either is read in the order of its memory.
      const Index tile_cols = view.lies_by_columns() ? 8 : view.cols;
      for_each_part({0, view.cols}, tile_cols, [&](Range cols) {
        for (Index row = rows.begin; row < rows.end; ++row) {
          Wide sum = 0;
          for (Index col = cols.begin; col < cols.end; ++col) sum += term(row, col);
          product[row] += sum;
        }
      });
    });
  });
  return product;
}

}  // namespace offblas
