#include "workload/operands.hpp"

#include <fmt/format.h>

#include "offload/device_blas/blas_routine.hpp"
#include "offload/verify/rounding.hpp"
#include "problem/decoding.hpp"
#include "workload/parallel.hpp"
#include "workload/spectral_residual.hpp"

namespace offblas {

Operands::Operands(Case described)
    : arguments_(std::move(described), /*has_memory=*/true),
      probe_(shape().is_lapack() ? 0 : problem().n()),
      before_(shape().count) {
  refresh();
}

Problem Operands::problem(Index item) const { return shape().problem(arguments_.matrices(item)); }

std::unique_ptr<Routine> Operands::routine() const {
  return shape().is_lapack() ? arguments_.routine() : std::make_unique<BlasRoutine>(problem());
}

void Operands::refresh() {
  // The copies old_a and old_b, which only a spectral case has, get the same values as a and b.
  ++seed_;
  for (const MatrixView& each : {arguments_.a, arguments_.old_a}) randomize(each, seed_);
  ++seed_;
  for (const MatrixView& each : {arguments_.b, arguments_.old_b}) {
    randomize(each, seed_);
    if (shape().is_generalised()) strengthen_diagonal(each);
  }
  if (shape().is_spectral()) return;
  if (shape().family == "trsm") strengthen_diagonal(arguments_.a);
  refresh_result();
  std::uint64_t counter = first_counter(++seed_);
  for (Scalar& sign : probe_) sign = uniform(++counter) < 0 ? -1 : 1;
  if (shape().is_factorisation()) {
    residual_.emplace(factors(), static_cast<std::uint32_t>(seed_));
    return;
  }
  const Problem first = problem();
  const bool reads_c = first.reads_output();
  for (Index item = 0; item < shape().count; ++item) {
    before_[item] = reads_c ? times(problem(item).c, probe_) : Vector(first.m());
  }
}

void Operands::refresh_result() {
  if (shape().is_spectral()) return refresh();
  randomize(arguments_.c, ++seed_);
  if (shape().family == "potrf") strengthen_diagonal(arguments_.c);
  // The pivots of geqp3's last call would fix every column in its place.
  if (shape().family == "geqp3")
    std::fill_n(arguments_.iwork.data, arguments_.iwork.bytes(), std::byte{});
}

FortranCall Operands::prepared_call(void* library, Index item) const {
  return {library, shape().routine(), arguments_.addresses(item)};
}

// A batch, which is always column-major, or else a single row-major product.
void Operands::call_cblas_gemm(void* library) const {
  constexpr int kNoTrans = 111;  // CblasTrans and CblasConjTrans follow it.
  const auto op = [](char flag) {
    return kNoTrans + static_cast<int>(std::string_view("NTC").find(flag));
  };
  const auto call_with = [&](auto alpha, auto beta) {
    const std::string name = "cblas_" + shape().routine();
    const int op_a = op(shape().flags[0]), op_b = op(shape().flags[1]);
    const auto [m, n, k] = shape().sizes;
    const MatrixView &a = arguments_.a, &b = arguments_.b, &c = arguments_.c;
    if (shape().row_major) {
      invoke<void>(library, name, Decoding::kRowMajor, op_a, op_b, m, n, k, alpha, a.data, a.rows,
                   b.data, b.rows, beta, c.data, c.rows);
    } else {
      invoke<void>(library, name + "_batch_strided", Decoding::kColMajor, op_a, op_b, m, n, k,
                   alpha, a.data, a.rows, m * k, b.data, b.rows, k * n, beta, c.data, c.rows, m * n,
                   shape().count);
    }
  };
  // CBLAS takes complex scalars by address, and real ones by value.
  if (is_complex(shape().precision)) return call_with(&arguments_.alpha, &arguments_.beta);
  if (is_double(shape().precision)) return call_with(1.0, shape().beta);
  call_with(1.0F, static_cast<float>(shape().beta));
}

void Operands::call(void* library, bool takes_batches) const {
  if (shape().count > 1 && takes_batches) return call_cblas_gemm(library);
  if (shape().row_major && dlsym(library, ("cblas_" + shape().routine()).c_str()) != nullptr)
    return call_cblas_gemm(library);
  for (Index item = 0; item < shape().count; ++item) prepared_call(library, item)();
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
  const double epsilon = 2 * unit_roundoff(shape().precision);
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
  if (!shape().is_lapack()) {
    in_parallel(shape().count, /*min_part=*/1, [&](Range items) {
      for (Index item = items.begin; item < items.end; ++item) check_item(item);
    });
    return std::nullopt;
  }
  const double residual = residual_ ? residual_->of(factors()) : spectral_residual(arguments_);
  // The backward error may grow with the order. The test is negated so that NaN fails it too.
  const Index allowed = (residual_ ? 50 : 200) + 4 * std::min(shape().sizes[0], shape().sizes[1]);
  if (arguments_.info != 0 || !(residual < static_cast<double>(allowed)))
    throw std::runtime_error(fmt::format(
        "WRONG RESULT: info {}, and a residual of {:.1e} roundings", arguments_.info, residual));
  return residual;
}

}  // namespace offblas
