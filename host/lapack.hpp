#pragma once

#include <map>
#include <string>
#include <tuple>

#include "host/fortran_call.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Some LAPACK routines of one library in one precision, by their real names without the first
// letter: "ormqr" also stands for unmqr.
struct Lapack {
  static constexpr int kRowMajor = 101;

  // A name that begins with this stands for the real routine in complex precisions too. It is
  // always called by its Fortran name, so it cannot be passed a MatrixView.
  static constexpr std::string_view kRealPrefix = "real_";

  struct Routine {
    void* fortran = nullptr;
    void* lapacke = nullptr;  // Its LAPACKE_*_work, if matrices may lie by rows.
  };

  std::map<std::string, Routine, std::less<>> routines{};
  bool wide_integers = false;

  // Only for a name that the routine being served has listed. A MatrixView stands for its address
  // and its leading dimension. Returns `info`, which is left out of the arguments.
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
        std::tuple_cat(expanded(arguments, by_rows)...));
    return wide_integers ? info : static_cast<std::int32_t>(info);
  }

 private:
  template <class Argument>
  static bool lies_by_rows(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, MatrixView>) return argument.row_stride != 1;
    return false;
  }

  template <class Argument>
  static auto expanded(const Argument& argument, bool by_rows) {
    if constexpr (std::is_same_v<Argument, MatrixView>) {
      // A single column of a row-major matrix may have no stride between columns to speak of.
      return std::tuple(argument.data, by_rows ? argument.row_stride
                                               : std::max(argument.col_stride, argument.rows));
    } else {
      return std::tuple(argument);
    }
  }
};

inline char uplo_of(const MatrixView& triangle) { return triangle.shape.lower ? 'L' : 'U'; }

// LAPACK's flag for the adjoint.
inline char adjoint_flag(Precision precision) { return is_complex(precision) ? 'C' : 'T'; }

}  // namespace offblas
