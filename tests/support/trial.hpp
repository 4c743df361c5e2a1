#pragma once

#include <deque>
#include <optional>

#include "tests/support/blas_call.hpp"
#include "tests/support/matrix.hpp"

namespace offblas::test {

// The routines with a device path that exist in a precision, apart from the batches.
std::vector<std::string> level3_routines(Precision precision);
std::vector<std::string> vector_routines(Precision precision);

// Those that offblas computes only if no library has them.
std::vector<std::string> supplied_routines(Precision precision);

// One call of such a routine with a random spelling, flags, scalars and strides. What the routine
// must not read holds NaN, and lies on inaccessible pages where it fills any.
class Trial {
 public:
  // A routine takes those of m, n and k that it has; one with a single order takes m.
  // `beta` replaces the random one, where the routine has any.
  Trial(std::string routine, Precision precision, std::array<Index, 3> sizes, Random& random,
        std::optional<double> beta = std::nullopt);

  // Calls, and expects the reference's result with everything else untouched.
  void check(const std::function<void()>& just_before = nullptr,
             const std::function<void()>& just_after = nullptr);

  // Makes the call this often, and restores its output each time. The inputs stay untouched, so two
  // rehearsals make a large one resident in the next call.
  void rehearse(int times);

  const Matrix& first_input() const { return matrices_.front(); }
  const Matrix& output() const { return *output_.matrix; }

 private:
  // 'G' general, 'S' symmetric, 'H' Hermitian, 'N' triangular or 'U' unit triangular.
  struct Operand {
    Matrix* matrix = nullptr;
    char kind = 'G';
    char uplo = 'U';
    Index increment = 0;  // For vectors.

    bool stores(Index row, Index col) const;
    Dense dense() const;
    Index stride() const { return increment != 0 ? increment : matrix->ld(); }
  };

  Operand matrix(Index rows, Index cols, char op = 'N');
  Operand square(Index order, char kind, char uplo);
  Operand vector(Index length);
  void pass(std::initializer_list<std::variant<Argument, Operand>> arguments);
  char flag(std::string_view letters, FlagArgument (*make)(char));
  Scalar scalar(bool is_real, bool is_beta);
  void expect(const Operand& output, Scalar alpha, const Dense& a, const Dense& b, Scalar beta);

  void set_up_gemm(Index m, Index n, Index k);
  void set_up_symm(Index m, Index n);
  void set_up_rank_k(Index n, Index k);
  void set_up_triangular(Index m, Index n);
  void set_up_matrix_vector(Index m, Index n);
  void set_up_rank_1(Index m, Index n);
  void set_up_level1(Index n);

  std::string routine_;
  Precision precision_;
  Random& random_;
  std::optional<double> beta_;
  Interface interface_;
  char mirrored_;  // The kind that the routine's name implies.
  std::deque<Matrix> matrices_;
  std::vector<Operand> operands_;
  std::vector<Argument> arguments_{Layout{}};
  std::string flags_;
  Operand output_;
  std::optional<Reference> reference_;
  std::function<std::string()> verify_;
};

}  // namespace offblas::test
