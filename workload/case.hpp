#pragma once

#include <memory>
#include <string>

#include "offload/device_blas/routine.hpp"

namespace offblas {

// Describes one BLAS or LAPACK call to time or to explain: its routine, flags and sizes, but not
// its data, which Operands holds. Users write it as dgemm:8192, dtrsm:4096x512:RLT or
// dgemm:512:count=1000.
struct Case {
  std::string text;  // As it was written.
  Precision precision = Precision::f64;
  std::string family;            // The routine without its precision, such as gemm.
  std::string flags;             // The Fortran routine's character arguments, in their order.
  std::array<Index, 3> sizes{};  // The Fortran routine's size arguments, in their order.
  bool row_major = false;
  double beta = 0;  // Alpha is always 1.
  Index count = 1;  // A count above 1 makes a strided batch.

  std::string routine() const { return letter_of(precision) + family; }

  // getrf, potrf, sytrf, hetrf, geqrf or geqp3.
  bool is_factorisation() const { return family.ends_with("rf") || family == "geqp3"; }

  // An eigensolver, an SVD, gelsd, or one of their reductions.
  bool is_spectral() const;

  // sygv, sygvd or their complex forms, whose eigenproblem has a second matrix B.
  bool is_generalised() const { return family.find("gv") != std::string::npos; }

  bool is_lapack() const { return is_factorisation() || is_spectral(); }
  bool overwrites_its_input() const { return is_lapack() || family.starts_with("tr"); }

  // The Fortran routine's arguments without LAPACK's `info`, one character each:
  //   0 1 2 3  that element of `flags`     a b c  A, B and C, or gemv's A, x and y
  //   m n k    the elements of `sizes`     u v    the left and right vectors
  //   @ #      alpha, beta                 s e    the values or the diagonal, the off-diagonal
  //   + _      the integer 1, a real 0     t      tau, or ifail or isuppz
  //   !        the range "A", for all      w r    work, and rwork, which only complex routines take
  //   ?        an integer output           i      iwork, or the pivots
  //                                        j      the values' imaginary parts, in real routines
  // An array in upper case is followed by its leading dimension or its length.
  std::string_view signature() const;

  // The rows and columns of A, B and C as they are stored, before any transpose. gemv's x and y
  // take the places of B and C, and the operand that a routine overwrites is always C. An operand
  // that the routine lacks is 0 x 0. Not for spectral cases.
  std::array<std::array<Index, 2>, 3> dimensions() const;

  // BLAS cases only: one item of the batch, whose A, B and C lie without padding at `addresses`.
  // It is built without offblas's decoders, so that the check of a result covers them too.
  Problem problem(const std::array<void*, 3>& addresses) const;

  // BLAS cases only: the whole batch, with dummy addresses, for estimating its cost.
  Problem outline() const;

  // The case as a Task that can be planned and priced, but not run.
  std::unique_ptr<Task> task() const;

  double flops() const;

  // The least that must travel to the device, and back from it.
  double upload_bytes() const;
  double download_bytes() const;
};

// Whether `parse_case` accepts a routine, such as dgemm.
bool is_case_routine(const std::string& routine);

// Reads ROUTINE:SIZE[:FLAGS][:row][:beta=X][:count=N]. Throws std::invalid_argument.
Case parse_case(const std::string& text);

// Builds a case from the m, n and k of its product; a routine with two sizes takes the two that it
// has. `variant` is the text that would follow the sizes, such as ":TN:beta=1".
Case make_case(Precision precision, const std::string& family, const std::array<Index, 3>& sizes,
               const std::string& variant = "");

}  // namespace offblas
