#pragma once

#include <map>
#include <string>

#include "host/fortran_call.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Some LAPACK routines of one library in one precision, by their real names without the first
// letter: "ormqr" also stands for unmqr.
struct Lapack {
  std::map<std::string, void*, std::less<>> addresses{};
  bool wide_integers = false;

  // Only for a name that the routine being served has listed. Returns `info`, which is left out of
  // the arguments.
  template <class... Arguments>
  Index call(std::string_view name, const Arguments&... arguments) const {
    Index info = 0;
    call_fortran(addresses.find(name)->second, arguments..., &info);
    return wide_integers ? info : static_cast<std::int32_t>(info);
  }
};

inline char uplo_of(const MatrixView& triangle) { return triangle.shape.lower ? 'L' : 'U'; }

}  // namespace offblas
