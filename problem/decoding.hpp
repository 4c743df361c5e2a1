#pragma once

#include <cmath>
#include <optional>

#include "problem/arguments.hpp"
#include "problem/factorisation.hpp"
#include "problem/problem.hpp"

namespace offblas {

enum class Op { none, transpose, conjugate_transpose };

template <class Matrix>
Matrix apply(Op op, const Matrix& view) {
  if (op == Op::none) return view;
  return op == Op::transpose ? view.transposed() : view.transposed().conjugate();
}

// How a valid call may run.
enum class Handling {
  anywhere,
  host_only,  // Its result depends on the order of its steps, or it has none to speak of.
  by_parts,   // The host's routine would read too much, for a caller that has never met it.
};

// Reads the arguments of one call into views, and remembers the first that is invalid.
class Decoding {
 public:
  static constexpr int kRowMajor = 101;
  static constexpr int kColMajor = 102;

  Decoding(const Convention& convention, int layout)
      : precision_(convention.precision),
        wide_integers_(convention.wide_integers),
        row_major_(layout == kRowMajor) {
    require(row_major_ || layout == kColMajor, 0);
  }

  Precision precision() const { return precision_; }

  // Numbered as in Fortran, where a layout would be 0.
  std::optional<int> invalid_position() const {
    return invalid_ != kNone ? std::optional(invalid_) : std::nullopt;
  }

  void require(bool is_valid, int position) {
    if (!is_valid) invalid_ = std::min(position, invalid_);
  }

  Op op(Flag flag) {
    if (flag.is(113, 'C')) return Op::conjugate_transpose;
    return either(flag, flag.is(112, 'T'), flag.is(111, 'N')) ? Op::transpose : Op::none;
  }
  // LAPACK's orthogonal routines take only T for it, and its unitary ones only C.
  bool is_adjoint(Flag flag) {
    return either(flag, is_complex(precision_) ? flag.is(113, 'C') : flag.is(112, 'T'),
                  flag.is(111, 'N'));
  }
  bool is_lower(Flag flag) { return either(flag, flag.is(122, 'L'), flag.is(121, 'U')); }
  bool is_unit(Flag flag) { return either(flag, flag.is(132, 'U'), flag.is(131, 'N')); }
  bool is_left(Flag flag) { return either(flag, flag.is(141, 'L'), flag.is(142, 'R')); }

  // Hermitian is symmetric for real numbers.
  Structure hermitian() const {
    return is_complex(precision_) ? Structure::hermitian : Structure::symmetric;
  }

  Index size(Number number) {
    require(number >= 0, number.position);
    return number;
  }

  MatrixView matrix(In data, Number rows, Number cols, Number ld) {
    const Index line = row_major_ ? cols : rows;
    require(ld >= 1 && ld >= line, ld.position);
    return row_major_ ? col_major(precision_, data, size(cols), size(rows), ld).transposed()
                      : col_major(precision_, data, size(rows), size(cols), ld);
  }

  // The leading dimension of a matrix that this call does not ask for. Versions of LAPACKE differ
  // on whether it must still hold so many columns.
  void unused_matrix(Index cols, Number ld) {
    require(ld >= 1, ld.position);
    if (row_major_ && ld < cols) handling = Handling::host_only;
  }

  // LAPACKE refuses NaN. A query need not pass a value.
  double real(const List<double>& argument) {
    const double value = handling == Handling::host_only ? 0 : argument[0];
    if (std::isnan(value)) handling = Handling::host_only;
    return value;
  }

  // The rows and columns are those after `op`.
  MatrixView matrix(In data, Op op, Number rows, Number cols, Number ld) {
    return op == Op::none ? matrix(data, rows, cols, ld) : apply(op, matrix(data, cols, rows, ld));
  }

  MatrixView triangle(In data, Structure structure, Flag uplo, Number n, Number ld) {
    MatrixView view = matrix(data, n, n, ld);
    view.shape = {structure, is_lower(uplo)};
    return view;
  }

  MatrixView triangle(In data, Flag uplo, Flag trans, Flag diag, Number n, Number ld) {
    const Structure structure = is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
    return apply(op(trans), triangle(data, structure, uplo, n, ld));
  }

  // A column. With a negative increment, its first element is the last in memory.
  MatrixView any_vector(In data, Index length, Index increment) const {
    MatrixView view = col_major(precision_, data, length, 1, length);
    view.row_stride = increment;
    if (increment < 0 && length > 0) view.data = view.at(1 - length, 0);
    return view;
  }

  MatrixView vector(In data, Number length, Number increment) {
    require(increment != 0, increment.position);
    return any_vector(data, size(length), increment);
  }

  Pivots pivots(In data) const { return {const_cast<void*>(data), wide_integers_}; }
  Integers integers(In data) const { return {const_cast<void*>(data), wide_integers_}; }

  // LAPACK's `work` and `lwork`. A query for the best size is the host's to answer.
  MatrixView workspace(In data, Number size, Index least) {
    workspace(size, least);
    return col_major(precision_, data, size, 1, size);
  }
  void workspace(Number size, Index least) {
    other_workspace(size, least);
    lwork_position = size.position;
    least_lwork = std::max<Index>(1, least);
  }

  // The size of an `iwork` or an `rwork`.
  void other_workspace(Number size, Index least) {
    if (size == -1) handling = Handling::host_only;
    is_query |= size == -1;
    require(size == -1 || size >= std::max<Index>(1, least), size.position);
  }

  // Takes all the arguments of a valid call.
  template <class... Arguments>
  void note_leading(const Arguments&... arguments) {
    std::size_t flags = 0, sizes = 0;
    const auto leads = [&]<class T>(const T& argument) {
      if constexpr (std::is_same_v<T, Flag>) {
        if (flags < leading.flags.size()) leading.flags[flags++] = argument.letter();
      } else if constexpr (std::is_same_v<T, Number>) {
        leading.sizes[sizes++] = argument;
      }
      return (std::is_same_v<T, Flag> || std::is_base_of_v<Number, T>)&&sizes <
             leading.sizes.size();
    };
    (leads(arguments) && ...);
  }

  Handling handling = Handling::anywhere;
  bool is_query = false;
  LeadingArguments leading{};  // If the call is valid.
  std::optional<int> lwork_position;
  Index least_lwork = 0;

 private:
  static constexpr int kNone = INT32_MAX;

  bool either(Flag flag, bool first, bool second) {
    require(first || second, flag.position);
    return first;
  }

  Precision precision_;
  bool wide_integers_;
  bool row_major_;
  int invalid_ = kNone;
};

}  // namespace offblas
