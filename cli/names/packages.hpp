#pragma once

#include <string>

namespace offblas::cli {

// The software package to which a caller of BLAS or LAPACK belongs.
struct Package {
  // Who decides the sizes of the package's calls, and so which advice about them can apply.
  enum class Role {
    front_end,      // The user does: NumPy, R, Octave, Julia, or the user's own program.
    sparse_solver,  // The sparsity pattern does.
    library,        // The package's own algorithms do.
  };

  std::string name;
  Role role = Role::library;
};

// Tells the package from the path of a shared object, which is empty for code that was compiled at
// run time. `program` is the name of the program, as in its report.
Package package_of(const std::string& path, const std::string& program);

}  // namespace offblas::cli
