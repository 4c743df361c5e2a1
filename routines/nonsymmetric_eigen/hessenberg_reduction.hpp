#pragma once

#include "routines/condensed/reduction.hpp"

namespace offblas {

// Reduces a square matrix to Q * H * adjoint(Q), where H is upper Hessenberg and Q is a product of
// Householder reflectors. It runs only as a part of composed routines, on column-major matrices.
struct HessenbergReduction {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  static constexpr const char* kHostRoutines = "fortran_gehrd";

  struct Results {
    // Set if the data needs the host. The other members are then empty.
    std::optional<Verdict> declined{};
    Sealed reduced{};
    HostMatrix inverse_tau{};
    Equation similarity{};
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results) {
    return results.declined ? *results.declined : stream.judge({&results.similarity, 1});
  }
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  // Q without its first row and column, which are those of an identity.
  HostReflectors reflectors() const {
    return {reduced.block({{1, a.rows}, {0, a.rows - 1}}), tau.row_range({0, a.rows - 1})};
  }

  // The matrix, of order 2 or more. It is only read, so the host can always start over.
  MatrixView a;
  // The outputs, in the form in which LAPACK's gehrd leaves them.
  MatrixView reduced = a, tau{};
  // For the host's routine: one column, at least as long as the matrix's order.
  MatrixView workspace{};
};

}  // namespace offblas
