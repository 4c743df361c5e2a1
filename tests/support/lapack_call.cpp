#include "tests/support/lapack_call.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace offblas::test {

std::string lapack_name(const std::string& routine, Precision precision) {
  std::string name = routine;
  if (is_complex(precision) && routine.starts_with("or")) name.replace(0, 2, "un");
  if (is_complex(precision) && routine.starts_with("sy")) name.replace(0, 2, "he");
  if (routine.starts_with("SY")) name.replace(0, 2, "sy");
  return letter_of(precision) + name;
}

void* openblas_library() { return dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL); }

LapackCall::LapackCall(const std::string& routine, Precision precision, Spelling spelling)
    : symbol_(lapack_name(routine, precision)), precision_(precision), way_(spelling.way) {
  words_.fill(1);  // The length of each Fortran flag.
  if (way_ == Way::fortran) symbol_ += "_";
  if (way_ == Way::upper_case) std::ranges::transform(symbol_, symbol_.begin(), toupper);
  if (!is_lapacke()) return;
  symbol_ = "LAPACKE_" + symbol_ + (way_ == Way::lapacke_work ? "_work" : "");
  add(spelling.row_major ? 101 : 102);
}

// The upper half of a 32-bit integer's register or neighbourhood may hold anything.
void LapackCall::add_integer(Index number) {
  words_.at(count_) = values_[count_] = static_cast<std::uint32_t>(number) + (Index{77} << 32);
  is_lapacke() ? static_cast<void>(++count_) : add(&values_[count_]);
}

void LapackCall::add(double real) {
  double& place = reals_.at(real_count_++) = real;
  const auto narrow = static_cast<float>(real);
  if (!is_double(precision_)) std::memcpy(&place, &narrow, sizeof narrow);
  if (!is_lapacke()) add(&place);
}

Index LapackCall::run(void* library, const Hook& just_before, const Hook& just_after) {
  std::int32_t info = 77;
  if (!is_lapacke()) add(&info);
  void* function = dlsym(library, symbol_.c_str());
  if (function == nullptr) throw std::runtime_error("no symbol " + symbol_);
  if (just_before) just_before();
  const std::int32_t returned = std::apply(
      [&](auto... each) {
        return reinterpret_cast<std::int32_t (*)(decltype(each)...)>(function)(each...);
      },
      std::tuple_cat(words_, reals_));
  if (just_after) just_after();
  return is_lapacke() ? returned : info;
}

LapackMatrix::LapackMatrix(Precision precision, Index rows, Index cols, bool row_major,
                           Random random)
    : Matrix(precision, rows + 1, cols + 1, row_major, 16 + rows % 3, random) {
  fill([](Index, Index) { return NAN; });
}

LapackMatrix::LapackMatrix(Precision precision, Index rows, Index cols, bool row_major)
    : LapackMatrix(precision, rows, cols, row_major, Random(1)) {}

LapackMatrix::LapackMatrix(Precision precision, const Dense& values, bool row_major)
    : LapackMatrix(precision, values.rows, values.cols, row_major) {
  for (Index i = 0; i < std::ssize(values.values); ++i)
    set(i % values.rows, i / values.rows, values.values[i]);
}

Dense LapackMatrix::read() const {
  const Dense all(*this);
  EXPECT_TRUE(gaps_are_intact());
  for (Index i = 0; i < std::max(rows(), cols()); ++i) {
    EXPECT_TRUE(std::isnan(all(rows() - 1, std::min(i, cols() - 1)).real()) &&
                std::isnan(all(std::min(i, rows() - 1), cols() - 1).real()));
  }
  return all.corner(rows() - 1, cols() - 1);
}

std::vector<long double> LapackMatrix::reals() const {
  std::vector<long double> parts;
  for (const Exact& value : read().values) parts.push_back(value.real());
  return parts;
}

}  // namespace offblas::test
