#pragma once

#include <map>
#include <optional>

#include "tests/support/lapack_call.hpp"

namespace offblas::test {

// Every routine that offblas takes whole, by its real name.
const std::vector<std::string>& lapack_routines();

// One LAPACK call on guarded memory, with random flags, beside the same on OpenBLAS. Its operands
// are so well conditioned that the two may differ in rounding alone.
class ComparedTrial {
 public:
  // A routine with one matrix of any shape has m x n. Otherwise `n` counts the right-hand sides.
  ComparedTrial(std::string routine, Precision precision, Index m, Index n, Random& random,
                Way way = Way::fortran, bool row_major = false);

  // Changes an element of both calls' first or second matrix.
  void set(bool is_second, Index row, Index col, Exact value);

  // Returns `info`.
  Index call(const Hook& just_before = nullptr, const Hook& just_after = nullptr);

  // Makes the call this often, and restores its second matrix each time.
  void rehearse(int times);

  // Expects OpenBLAS's `info`, which it returns, and its results.
  Index check(const Hook& just_before = nullptr, const Hook& just_after = nullptr);

 private:
  struct Operands {
    std::optional<Matrix> a, b, tau, work;
    std::vector<std::int32_t> pivots;
  };

  Index invoke(void* library, Way way, const std::string& routine, Operands& on) const;
  void expect_alike(const Matrix& actual, const Matrix& wanted, const Dense& before) const;

  std::string routine_;
  Precision precision_;
  Way way_;
  bool row_major_;
  std::map<char, char> flags_;
  std::map<char, Index> sizes_;
  Operands ours_, hosts_;
};

// A SolverTrial of a routine that has a residual there, and else a ComparedTrial.
void check_lapack(const std::string& routine, Precision precision, Index m, Index n, Random& random,
                  const Hook& just_before = nullptr, const Hook& just_after = nullptr);

}  // namespace offblas::test
