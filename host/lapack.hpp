#pragma once

#include <map>
#include <string>
#include <tuple>

#include "host/fortran_call.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// A table of some routines of the host's LAPACK, in one precision. A key is the real routine's name
// without its precision letter: "ormqr" stands for dormqr, or in complex precision for zunmqr.
struct Lapack {
  static constexpr int kRowMajor = 101;  // The value of LAPACK_ROW_MAJOR.

  // A key with this prefix names the real routine even in a complex precision: "real_steqr" is
  // dsteqr for both d and z. Such a routine has no LAPACKE entry in the table, so it must not be
  // passed a MatrixView, which might be row-major.
  static constexpr std::string_view kRealPrefix = "real_";

  // A key with this prefix names an auxiliary routine that LAPACKE may lack, such as
  // "fortran_laic1". It must not be passed a row-major MatrixView either.
  static constexpr std::string_view kFortranPrefix = "fortran_";

  struct Routine {
    void* fortran = nullptr;  // The address of the Fortran routine.
    // The address of the routine's LAPACKE_*_work function, which accepts row-major matrices. It is
    // set only when the intercepted call is itself a LAPACKE function.
    void* lapacke = nullptr;
  };

  std::map<std::string, Routine, std::less<>> routines{};
  bool wide_integers = false;  // Whether the library's integers have 64 bits.

  // Calls the routine `name`, which must be in the table: an algorithm lists those it needs in its
  // kHostRoutines. Pass LAPACK's arguments without `info`, which is returned. One MatrixView stands
  // for two arguments, the address and the leading dimension. If any view is row-major, the call
  // goes through LAPACKE.
  template <class... Arguments>
  Index call(std::string_view name, const Arguments&... arguments) const {
    const Routine& routine = routines.find(name)->second;
    const bool by_rows = (lies_by_rows(arguments) || ...);
    Index info = 0;
    std::apply(
        [&](const auto&... each) {
          if (!by_rows) return call_fortran(routine.fortran, each..., &info);
          info = reinterpret_cast<Index (*)(int, std::decay_t<decltype(each)>...)>(routine.lapacke)(
              kRowMajor, each...);
        },
        std::tuple_cat(as_lapack_arguments(arguments, by_rows)...));
    return wide_integers ? info : static_cast<std::int32_t>(info);
  }

 private:
  template <class Argument>
  static bool lies_by_rows(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, MatrixView>) return argument.row_stride != 1;
    return false;
  }

  // Expands a MatrixView to the tuple (address, leading dimension), and wraps any other argument as
  // it is.
  template <class Argument>
  static auto as_lapack_arguments(const Argument& argument, bool by_rows) {
    if constexpr (std::is_same_v<Argument, MatrixView>) {
      // A single column taken from a row-major matrix may have a column stride below its number of
      // rows, which LAPACK would reject as a leading dimension.
      return std::tuple(argument.data, by_rows ? argument.row_stride
                                               : std::max(argument.col_stride, argument.rows));
    } else {
      return std::tuple(argument);
    }
  }
};

// LAPACK's `uplo` argument for the stored triangle of a view.
inline char uplo_of(const MatrixView& triangle) { return triangle.shape.lower ? 'L' : 'U'; }

// LAPACK's `trans` argument for the conjugate transpose, which the real routines spell as T.
inline char adjoint_flag(Precision precision) { return is_complex(precision) ? 'C' : 'T'; }

}  // namespace offblas
