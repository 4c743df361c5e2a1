#pragma once

#include <cmath>
#include <optional>
#include <tuple>

#include "problem/arguments.hpp"
#include "problem/factorisation.hpp"
#include "problem/problem.hpp"

namespace offblas {

// The op(A) of BLAS, as a `trans` argument selects it.
enum class Op { none, transpose, conjugate_transpose };

// Returns the view of op(matrix). No data is moved.
template <class Matrix>
Matrix apply(Op op, const Matrix& view) {
  if (op == Op::none) return view;
  return op == Op::transpose ? view.transposed() : view.adjoint();
}

// The structure of a Hermitian matrix in this precision: a real one is symmetric.
constexpr Structure hermitian_structure(Precision precision) {
  return is_complex(precision) ? Structure::hermitian : Structure::symmetric;
}

// Where a call with valid arguments may run, as far as its decoder can tell.
enum class Handling {
  // On the device or on the host, whichever is predicted to be faster.
  anywhere,
  // Only on the host: the result depends on the order of the steps (as when outputs overlap), or
  // there is next to nothing to compute (as in a workspace query).
  host_only,
  // Through HostBlas::run, and not by forwarding the call, because the host's routine may read
  // operands that must stay unread (A and B when alpha is zero). A caller that would have reached
  // that very routine without offblas is still forwarded to it.
  by_parts,
  // Only on the host, which has computed the same Schur form before. A device would give its
  // eigenvalues another order.
  as_before,
};

// The state of decoding one BLAS or LAPACK call. A routine's decoder uses the methods to turn raw
// arguments into matrix views and options. Each method also checks its arguments, and the lowest
// position of an invalid one is kept for xerbla.
class Decoding {
 public:
  // The values of CBLAS's and LAPACKE's `layout` argument.
  static constexpr int kRowMajor = 101;
  static constexpr int kColMajor = 102;

  Decoding(const Convention& convention, int layout)
      : convention_(convention), row_major_(layout == kRowMajor) {
    require(row_major_ || layout == kColMajor, 0);
  }

  Precision precision() const { return convention_.precision; }

  // The position of the first invalid argument, or nullopt if all are valid. Positions count from 1
  // as in the Fortran call, and the `layout` argument, which Fortran lacks, has position 0.
  std::optional<int> invalid_position() const {
    return first_invalid_ != kAllValid ? std::optional(first_invalid_) : std::nullopt;
  }

  // Records the argument at `position` as invalid unless `is_valid` holds.
  void require(bool is_valid, int position) {
    if (!is_valid) first_invalid_ = std::min(position, first_invalid_);
  }

  Op op(Flag flag) {
    if (flag.is(113, 'C')) return Op::conjugate_transpose;
    return require_either(flag, flag.is(112, 'T'), flag.is(111, 'N')) ? Op::transpose : Op::none;
  }
  // Reads the `trans` option of routines such as ormqr and unmqr. Besides N, the real routines
  // accept only T, and the complex routines only C.
  bool is_adjoint(Flag flag) {
    return require_either(flag, is_complex(precision()) ? flag.is(113, 'C') : flag.is(112, 'T'),
                          flag.is(111, 'N'));
  }
  bool is_lower(Flag flag) { return require_either(flag, flag.is(122, 'L'), flag.is(121, 'U')); }
  bool is_unit(Flag flag) { return require_either(flag, flag.is(132, 'U'), flag.is(131, 'N')); }
  // Reads the `norm` option of a condition estimator: the infinity norm, or else the 1-norm.
  bool is_infinity_norm(Flag flag) {
    return require_either(flag, flag.is('I'), flag.letter() == 'O');
  }
  bool is_left(Flag flag) { return require_either(flag, flag.is(141, 'L'), flag.is(142, 'R')); }

  Structure hermitian() const { return hermitian_structure(precision()); }

  // Returns a matrix or vector dimension, after checking that it is not negative.
  Index size(Number number) {
    require(number >= 0, number.position);
    return number;
  }

  // The view of a general matrix argument in the call's layout. Checks the sizes and the leading
  // dimension.
  MatrixView matrix(In data, Number rows, Number cols, Number ld) {
    const Index least_ld = row_major_ ? cols : rows;
    require(ld >= 1 && ld >= least_ld, ld.position);
    return row_major_ ? col_major(precision(), data, size(cols), size(rows), ld).transposed()
                      : col_major(precision(), data, size(rows), size(cols), ld);
  }

  // Checks the leading dimension of an optional matrix that this call does not request, such as Z
  // when no eigenvectors are wanted. Versions of LAPACKE disagree on whether a row-major `ld` must
  // still be at least `cols`, so that case is left to the host's library.
  void unused_matrix(Index cols, Number ld) {
    require(ld >= 1, ld.position);
    if (row_major_ && ld < cols) handling = Handling::host_only;
  }

  // The view of a matrix argument that the call's options may leave unused.
  std::optional<MatrixView> optional_matrix(bool is_wanted, In data, Number rows, Number cols,
                                            Number ld) {
    if (is_wanted) return matrix(data, rows, cols, ld);
    unused_matrix(cols, ld);
    return std::nullopt;
  }

  // Reads an option that is either `letter` or N, such as `jobz`, and returns whether it is the
  // former.
  bool asks_for(char letter, Flag flag) {
    return require_either(flag, flag.is(letter), flag.is('N'));
  }

  // Reads a real scalar argument of LAPACK, such as `abstol` or `rcond`. A call that already stays
  // on the host may be a workspace query with no value behind the pointer, so nothing is read then.
  // A NaN keeps the call on the host, because LAPACKE rejects it.
  double real(const List<double>& argument) {
    const double value = handling == Handling::host_only ? 0 : argument[0];
    if (std::isnan(value)) handling = Handling::host_only;
    return value;
  }

  // The view of op(A) for a general matrix argument A. `rows` and `cols` are those of op(A).
  MatrixView matrix(In data, Op op, Number rows, Number cols, Number ld) {
    return op == Op::none ? matrix(data, rows, cols, ld) : apply(op, matrix(data, cols, rows, ld));
  }

  // The view of an n-by-n matrix argument of which only the triangle `uplo` is stored.
  MatrixView triangle(In data, Structure structure, Flag uplo, Number n, Number ld) {
    return matrix(data, n, n, ld).as_triangle(structure, is_lower(uplo));
  }

  // The view of op(A) for a triangular matrix argument A, as trmm and trsm take it.
  MatrixView triangle(In data, Flag uplo, Flag trans, Flag diag, Number n, Number ld) {
    const Structure structure = is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
    return apply(op(trans), triangle(data, structure, uplo, n, ld));
  }

  // The view of a vector argument as one column, without any check: the increment may be zero. As
  // in BLAS, with a negative increment the first element is the last one in memory.
  MatrixView unchecked_vector(In data, Index length, Index increment) const {
    MatrixView view = col_major(precision(), data, length, 1, length);
    view.row_stride = increment;
    if (increment < 0 && length > 0) view.data = view.at(1 - length, 0);
    return view;
  }

  // The view of a vector argument as one column. Checks the length, and that the increment is not
  // zero.
  MatrixView vector(In data, Number length, Number increment) {
    require(increment != 0, increment.position);
    return unchecked_vector(data, size(length), increment);
  }

  // The view of an array of real numbers as one column, in a real or a complex routine.
  MatrixView reals(In data, Index length) const {
    return col_major(real_precision(precision()), data, length, 1, length);
  }

  Pivots pivots(In data) const { return {const_cast<void*>(data), convention_.wide_integers}; }
  Integers integers(In data) const { return {const_cast<void*>(data), convention_.wide_integers}; }

  // Checks LAPACK's `lwork` against the minimum `least`, and returns the view of `work` as one
  // column. A workspace query (lwork = -1) is left to the host's library.
  MatrixView workspace(In data, Number size, Index least) {
    workspace(size, least);
    return col_major(precision(), data, size, 1, size);
  }
  // Checks `lwork` alone, for a routine whose `work` array offblas does not use.
  void workspace(Number size, Index least) {
    check_workspace_length(size, least);
    lwork_position = size.position;
    least_lwork = std::max<Index>(1, least);
    given_lwork = size;
  }

  // Checks a workspace length, such as `liwork` or `lrwork`, against the minimum `least`. A length
  // of -1 marks the call as a workspace query, which the host's library answers.
  void check_workspace_length(Number size, Index least) {
    if (size == -1) handling = Handling::host_only;
    is_query |= size == -1;
    require(size == -1 || size >= std::max<Index>(1, least), size.position);
  }

  // Fills `leading` with the options and sizes at the start of a valid call. Pass all of the call's
  // arguments: the scan stops at the first of another type, or after three sizes. A LINPACK routine
  // begins with an array and has its sizes among the other arguments, so there the scan goes on.
  template <class... Arguments>
  void record_leading_arguments(const Arguments&... arguments) {
    std::size_t flags = 0, sizes = 0;
    const auto record = [&]<class T>(const T& argument) {
      if constexpr (std::is_same_v<T, Flag>) {
        if (flags < leading.flags.size()) leading.flags[flags++] = argument.letter();
      } else if constexpr (std::is_same_v<T, Number>) {
        leading.sizes[sizes++] = argument;
      }
      constexpr bool kIsFlagOrInteger =
          std::is_same_v<T, Flag> || std::is_same_v<T, Selector> || std::is_base_of_v<Number, T>;
      constexpr bool kBeginsWithArray =
          std::is_same_v<std::tuple_element_t<0, std::tuple<Arguments...>>, In>;
      return (kIsFlagOrInteger || kBeginsWithArray) && sizes < leading.sizes.size();
    };
    (record(arguments) && ...);
  }

  Handling handling = Handling::anywhere;
  bool is_query = false;       // Whether the call is a LAPACK workspace query.
  LeadingArguments leading{};  // Filled by record_leading_arguments, and only for a valid call.
  std::optional<int> lwork_position;  // The position of the `lwork` argument, if there is one.
  Index least_lwork = 0;              // The smallest valid `lwork`, in elements.
  Index given_lwork = 0;

 private:
  static constexpr int kAllValid = INT32_MAX;

  // For an option with two valid values: records the flag as invalid unless it matches one of them,
  // and returns whether it matches the first.
  bool require_either(Flag flag, bool first, bool second) {
    require(first || second, flag.position);
    return first;
  }

  Convention convention_;
  bool row_major_;
  int first_invalid_ = kAllValid;
};

}  // namespace offblas
