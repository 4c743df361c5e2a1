#pragma once

#include "cblas_shim/arguments.hpp"
#include "problem/problem.hpp"

namespace offblas {

enum class Op { none, transpose, conjugate_transpose };

// Reads the arguments of one call into views, and remembers the first that is invalid.
class Decoding {
 public:
  explicit Decoding(Precision precision) : precision_(precision) {}

  const char* invalid_argument() const { return invalid_; }

  void require(bool is_valid, const char* name) {
    if (!is_valid && invalid_ == nullptr) invalid_ = name;
  }

  void set_layout(CblasFlag layout) {
    row_major_ = layout.value == kCblasRowMajor;
    require(row_major_ || layout.value == kCblasColMajor, "layout");
  }

  Op op(Flag flag, const char* name) {
    if (flag.is(112, 'T')) return Op::transpose;
    if (flag.is(113, 'C')) return Op::conjugate_transpose;
    require(flag.is(111, 'N'), name);
    return Op::none;
  }

  // op(stored matrix), which has the given rows and columns.
  MatrixView matrix(In data, Op op, Index rows, Index cols, Index ld, const char* ld_name) {
    const bool by_rows = row_major_ == (op == Op::none);
    require(rows >= 0 && cols >= 0, "size");
    require(ld >= 1 && ld >= (by_rows ? cols : rows), ld_name);
    const MatrixView view = by_rows ? col_major(precision_, data, cols, rows, ld).transposed()
                                    : col_major(precision_, data, rows, cols, ld);
    return op == Op::conjugate_transpose ? view.conjugate() : view;
  }

 private:
  Precision precision_;
  bool row_major_ = false;
  const char* invalid_ = nullptr;
};

}  // namespace offblas
