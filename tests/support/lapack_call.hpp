#pragma once

#include <array>

#include "tests/support/matrix.hpp"

namespace offblas::test {

using Hook = std::function<void()>;

enum class Way { fortran, lower_case, upper_case, lapacke, lapacke_work };

struct Spelling {
  Way way = Way::fortran;
  bool row_major = false;
};

// The name in one precision, such as zunmqr or zheevd. "SYtrf" stands for the symmetric routine
// even in a complex precision, and "sytrf" for the Hermitian one.
std::string lapack_name(const std::string& routine, Precision precision);

void* openblas_library();

inline Precision reals_of(Precision precision) {
  return is_double(precision) ? Precision::f64 : Precision::f32;
}

// Gathers the arguments of one LAPACK call, without `info`.
class LapackCall {
 public:
  LapackCall(const std::string& routine, Precision precision, Spelling spelling = {});
  LapackCall(const LapackCall&) = delete;
  LapackCall& operator=(const LapackCall&) = delete;

  // Flags, integers, reals, addresses, and matrices with their leading dimensions.
  LapackCall& pass(const auto&... arguments) {
    (add(arguments), ...);
    return *this;
  }

  // LAPACKE's plain names leave these out.
  LapackCall& pass_room(const auto&... arguments) {
    return way_ == Way::lapacke ? *this : pass(arguments...);
  }

  // Returns `info`.
  Index run(void* library, const Hook& just_before = nullptr, const Hook& just_after = nullptr);

 private:
  bool is_lapacke() const { return way_ == Way::lapacke || way_ == Way::lapacke_work; }
  void add(const void* address) { words_.at(count_++) = reinterpret_cast<std::int64_t>(address); }
  void add(const Matrix& matrix) { pass(matrix.data(), matrix.ld()); }
  void add(std::integral auto number) { add_integer(number); }
  void add(double real);
  void add_integer(Index number);

  std::string symbol_;
  Precision precision_;
  Way way_;
  std::array<std::int64_t, 27> words_{}, values_{};
  std::array<double, 3> reals_{};
  std::size_t count_ = 0, real_count_ = 0;
};

// A matrix for LAPACK, with NaN wherever `values` has none. OpenBLAS reads past the ends of its
// operands, so it has a further row and column.
class LapackMatrix : public Matrix {
 public:
  LapackMatrix(Precision precision, const Dense& values, bool row_major = false);
  LapackMatrix(Precision precision, Index rows, Index cols = 1, bool row_major = false);

  // Expects that nothing outside the matrix has been written.
  Dense read() const;
  std::vector<long double> reals() const;

 private:
  LapackMatrix(Precision precision, Index rows, Index cols, bool row_major, Random random);
};

}  // namespace offblas::test
