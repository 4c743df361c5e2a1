#include "workload/operands.hpp"

#include <fmt/format.h>

#include "offload/device_blas/blas_routine.hpp"
#include "offload/verify/rounding.hpp"
#include "problem/decoding.hpp"
#include "problem/elements.hpp"
#include "workload/parallel.hpp"

namespace offblas {

Operands::Operands(Case shape)
    : case_(std::move(shape)),
      alpha_(encode(1, case_.precision)),
      beta_(encode(case_.beta, case_.precision)),
      probe_(case_.is_lapack() ? 0 : case_.outline().n()),
      before_(case_.count) {
  if (case_.is_spectral()) {
    spectral_ = std::make_unique<SpectralCall>(case_, /*has_operands=*/true);
    return;
  }
  const Index element = element_bytes(case_.precision);
  for (std::size_t operand = 0; operand < 3; ++operand) {
    allocate(case_.count * elements(operand) * element);
    leading_dimensions_[operand] = case_.dimensions()[operand][case_.row_major ? 1 : 0];
  }
  if (!case_.is_factorisation()) return;
  const Index n = case_.sizes[1];
  const auto vector = [&](Index size) {
    return col_major(case_.precision, allocate(size * element), size, 1, size);
  };
  factors_ = case_.factors(addresses(0)[2]);
  factors_.pivots = {allocate(n * Index{sizeof(std::int32_t)})};
  factors_.tau = vector(n);
  work_ = vector(128 * n);  // geqrf wants n times its block size.
}

void* Operands::allocate(Index bytes) {
  if (!storage_.emplace_back(std::malloc(std::max<Index>(1, bytes)), &std::free))
    throw std::runtime_error("not enough memory for the operands");
  return storage_.back().get();
}

Problem Operands::problem(Index item) const { return case_.problem(addresses(item)); }

std::unique_ptr<Routine> Operands::routine() const {
  if (spectral_) return spectral_->routine();
  return case_.is_factorisation() ? case_.task(&factors_)
                                  : std::make_unique<BlasRoutine>(problem());
}

Index Operands::elements(std::size_t operand) const {
  const auto [rows, cols] = case_.dimensions()[operand];
  return rows * cols;
}

std::array<void*, 3> Operands::addresses(Index item) const {
  std::array<void*, 3> found{};
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i] = static_cast<std::byte*>(storage_[i].get()) +
               item * elements(i) * element_bytes(case_.precision);
  }
  return found;
}

void Operands::refresh() {
  if (spectral_) return spectral_->refresh(++seed_);
  for (std::size_t i = 0; i < 3; ++i) {
    randomize(col_major(case_.precision, storage_[i].get(), elements(i), case_.count, elements(i)),
              ++seed_);
  }
  std::uint64_t counter = first_counter(++seed_);
  for (Scalar& sign : probe_) sign = uniform(++counter) < 0 ? -1 : 1;
  if (case_.family == "trsm") strengthen_diagonal(problem().a);
  if (case_.family == "potrf") strengthen_diagonal(factors_.matrix);
  if (case_.is_factorisation()) {
    residual_.emplace(factors_, static_cast<std::uint32_t>(seed_));
    return;
  }
  const Problem first = problem();
  const bool reads_c = first.reads_output();
  for (Index item = 0; item < case_.count; ++item) {
    before_[item] = reads_c ? times(problem(item).c, probe_) : Vector(first.m());
  }
}

void Operands::refresh_result() {
  if (spectral_) return refresh();
  randomize(case_.is_factorisation() ? factors_.matrix : problem().c, ++seed_);
  if (case_.family == "potrf") strengthen_diagonal(factors_.matrix);
}

// Follows Case::signature. Fortran is column-major, so a row-major C = A B is passed as C' = B' A':
// the first two flags, sizes and matrices change places.
Addresses Operands::fortran_arguments(Index item) const {
  static constexpr Index kIncrement = 1;
  const std::array data = addresses(item);
  const std::array<const void*, 5> others{&alpha_, &beta_, factors_.pivots.data, factors_.tau.data,
                                          &info_};
  const auto swapped = [&](std::size_t i) { return case_.row_major && i < 2 ? 1 - i : i; };
  Addresses all;
  for (const char letter : case_.signature()) {
    const auto position_in = [&](std::string_view letters) { return letters.find(letter); };
    if (const std::size_t flag = position_in("0123"); flag != std::string_view::npos) {
      all.push_back(&case_.flags[swapped(flag)]);
    } else if (const std::size_t size = position_in("mnk"); size != std::string_view::npos) {
      all.push_back(&case_.sizes[swapped(size)]);
    } else if (const std::size_t matrix = position_in("ABC"); matrix != std::string_view::npos) {
      all.insert(all.end(), {data[swapped(matrix)], &leading_dimensions_[swapped(matrix)]});
    } else if (const std::size_t vector = position_in("xy"); vector != std::string_view::npos) {
      all.insert(all.end(), {data[1 + vector], &kIncrement});
    } else if (letter == 'w') {
      all.insert(all.end(), {work_.data, &work_.rows});
    } else {
      all.push_back(others.at(position_in("@#pti")));
    }
  }
  return all;
}

FortranCall Operands::prepared_call(void* library, Index item) const {
  return {library, case_.routine(),
          spectral_ ? spectral_->fortran_arguments() : fortran_arguments(item)};
}

// A batch, which is always column-major, or else a single row-major product.
void Operands::call_cblas_gemm(void* library) const {
  constexpr int kNoTrans = 111;  // CblasTrans and CblasConjTrans follow it.
  const auto op = [](char flag) {
    return kNoTrans + static_cast<int>(std::string_view("NTC").find(flag));
  };
  const auto call_with = [&](auto alpha, auto beta) {
    const std::string name = "cblas_" + case_.routine();
    const int op_a = op(case_.flags[0]), op_b = op(case_.flags[1]);
    const auto [m, n, k] = case_.sizes;
    const auto [a, b, c] = addresses(0);
    const auto [lda, ldb, ldc] = leading_dimensions_;
    if (case_.row_major) {
      invoke<void>(library, name, Decoding::kRowMajor, op_a, op_b, m, n, k, alpha, a, lda, b, ldb,
                   beta, c, ldc);
    } else {
      invoke<void>(library, name + "_batch_strided", Decoding::kColMajor, op_a, op_b, m, n, k,
                   alpha, a, lda, elements(0), b, ldb, elements(1), beta, c, ldc, elements(2),
                   case_.count);
    }
  };
  // CBLAS takes complex scalars by address, and real ones by value.
  if (is_complex(case_.precision)) return call_with(&alpha_, &beta_);
  if (is_double(case_.precision)) return call_with(1.0, case_.beta);
  call_with(1.0F, static_cast<float>(case_.beta));
}

void Operands::call(void* library, bool takes_batches) const {
  if (case_.count > 1 && takes_batches) return call_cblas_gemm(library);
  if (case_.row_major && dlsym(library, ("cblas_" + case_.routine()).c_str()) != nullptr)
    return call_cblas_gemm(library);
  for (Index item = 0; item < case_.count; ++item) prepared_call(library, item)();
}

void Operands::check_item(Index item) const {
  const Problem solved = problem(item);
  const bool is_solve = solved.operation == Operation::triangular_solve;
  Vector actual = times(solved.c, probe_);
  Vector expected = before_[item];
  if (is_solve) {  // Compare A X with B, which avoids the condition number of A.
    actual = times(solved.a, actual);
  } else if (solved.is_in_place()) {
    expected = times(solved.a, expected);
  } else {
    for (Scalar& each : expected) each *= solved.beta;
    for (Index i = 0; i < solved.terms(); ++i) {
      const Vector product = times(solved.term(i).a, times(solved.term(i).b, probe_));
      std::transform(expected.begin(), expected.end(), product.begin(), expected.begin(),
                     std::plus());
    }
  }
  // Rounding errors add up like a random walk, so they grow with the square root of the number of
  // terms. A result that was computed in a lower precision lies far beyond this tolerance.
  const double epsilon = 2 * unit_roundoff(case_.precision);
  const double root_n = std::sqrt(solved.n());
  const double root_k = std::sqrt(solved.k());
  // The size of an element of `actual`. The inputs' elements have a variance of 1/12.
  const double typical = root_n * (is_solve ? 1 : root_k / 12 + std::abs(solved.beta));
  const double tolerance = 16 * epsilon * (root_n + root_k + 4) * typical;
  for (std::size_t row = 0; row < actual.size(); ++row) {
    const double error = std::abs(actual[row] - expected[row]);
    if (!(error <= tolerance)) {
      throw std::runtime_error(fmt::format("WRONG RESULT in row {}: off by {:.1e}, allowed {:.1e}",
                                           row, error, tolerance));
    }
  }
}

std::optional<double> Operands::check() const {
  if (spectral_) return spectral_->check();
  if (residual_) {
    const double residual = residual_->of(factors_);
    // The backward error may grow with the order. The test is negated so that NaN fails it too.
    if (!(residual < static_cast<double>(50 + 4 * std::min(case_.sizes[0], case_.sizes[1]))))
      throw std::runtime_error(
          fmt::format("WRONG RESULT: a residual of {:.1e} roundings", residual));
    return residual;
  }
  in_parallel(case_.count, /*min_part=*/1, [&](Range items) {
    for (Index item = items.begin; item < items.end; ++item) check_item(item);
  });
  return std::nullopt;
}

}  // namespace offblas
