#pragma once

#include "problem/matrix_view.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// A column-major matrix of zeros in memory of its own, which lasts as long as this object. A
// composed routine works in such matrices, so that the caller's operands stay untouched until the
// result is certain.
//
// The memory is also released if a signal handler leaves the call by longjmp. So an object must
// live on the stack, and cannot be moved.
class ScratchMatrix : public MatrixView {
 public:
  // Throws std::bad_alloc.
  ScratchMatrix(Precision of_elements, Index row_count, Index col_count);

  // A matrix of zeros with the sizes and the stored triangle of `other`.
  explicit ScratchMatrix(const MatrixView& other)
      : ScratchMatrix(other.precision, other.rows, other.cols) {
    shape = other.shape;
  }

 private:
  std::size_t mapped_bytes() const;
  static void unmap(void* matrix);

  ScopeExit release_{unmap, this};
};

}  // namespace offblas
