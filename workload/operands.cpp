#include "workload/operands.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "offload/device_blas/blas_routine.hpp"
#include "problem/elements.hpp"
#include "workload/fortran_call.hpp"
#include "workload/parallel.hpp"
#include "workload/peer_library.hpp"

namespace offblas {
namespace {

// `with_scalars` gets a function that takes the arguments from alpha on, and alpha and beta.
void call_cblas(void* library, const Case& shape, const std::string& routine, int layout,
                const auto& with_scalars) {
  with_element_type(shape.precision, [&]<class Element>(Element) {
    const Element alpha = 1;
    const auto beta = narrow_to<Element>(shape.beta);
    const auto code = [](char op) {
      return 111 + static_cast<int>(std::string_view("NTC").find(op));
    };
    const auto call = [&](auto... rest) {
      invoke<void>(library, "cblas_" + routine, layout, code(shape.flags[0]), code(shape.flags[1]),
                   shape.sizes[0], shape.sizes[1], shape.sizes[2], rest...);
    };
    if constexpr (std::is_floating_point_v<Element>) {
      with_scalars(call, alpha, beta);
    } else {
      with_scalars(call, &alpha, &beta);
    }
  });
}

}  // namespace

Operands::Operands(Case shape)
    : case_(std::move(shape)),
      probe_(case_.is_lapack() ? 0 : case_.outline().n()),
      before_(case_.count) {
  if (case_.is_spectral()) {
    spectral_ = std::make_unique<SpectralCall>(case_, /*has_operands=*/true);
    return;
  }
  const Index element = element_bytes(case_.precision);
  for (std::size_t operand = 0; operand < 3; ++operand)
    allocate(case_.count * elements(operand) * element);
  if (!case_.is_factorisation()) return;
  const Index n = case_.sizes[1];
  const auto vector = [&](Index size) {
    return col_major(case_.precision, allocate(size * element), size, 1, size);
  };
  factors_ = case_.factors(addresses(0)[2]);
  factors_.pivots = {allocate(4 * n)};
  factors_.tau = vector(n);
  work_ = vector(128 * n);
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

// A random triangle is so ill-conditioned that its solutions overflow, and far from definite.
void Operands::strengthen_diagonal() const {
  if (case_.family != "trsm" && case_.family != "potrf") return;
  const MatrixView a = case_.is_factorisation() ? factors_.matrix : problem().a;
  with_element_type(a.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < a.rows; ++i) store(a, i, i, narrow_to<Element>(2 * std::sqrt(a.rows)));
  });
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
  std::uint64_t counter = ++seed_ << 40;
  for (Scalar& sign : probe_) sign = uniform(++counter) < 0 ? -1 : 1;
  strengthen_diagonal();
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
  if (case_.is_factorisation()) strengthen_diagonal();
}

std::function<void()> Operands::prepared_call(void* library) const {
  if (spectral_) return [this, library] { spectral_->call(library); };
  return [call = std::make_shared<FortranCall>(library, case_, addresses(0), factors_, work_)] {
    (*call)();
  };
}

void Operands::call(void* library, bool takes_batches) const {
  if (spectral_) return spectral_->call(library);
  const auto [a, b, c] = addresses(0);
  const auto ld = [&](std::size_t operand) {
    return case_.dimensions()[operand][case_.row_major ? 1 : 0];
  };
  if (case_.count > 1 && takes_batches) {
    call_cblas(library, case_, case_.routine() + "_batch_strided", 102,
               [&, a = a, b = b, c = c](auto call, auto alpha, auto beta) {
                 call(alpha, a, ld(0), elements(0), b, ld(1), elements(1), beta, c, ld(2),
                      elements(2), case_.count);
               });
  } else if (!case_.row_major) {
    for (Index item = 0; item < case_.count; ++item)
      FortranCall(library, case_, addresses(item), factors_, work_)();
  } else if (dlsym(library, ("cblas_" + case_.routine()).c_str()) != nullptr) {
    call_cblas(library, case_, case_.routine(), 101,
               [&, a = a, b = b, c = c](auto call, auto alpha, auto beta) {
                 call(alpha, a, ld(0), b, ld(1), beta, c, ld(2));
               });
  } else {
    Case transposed = case_;
    std::swap(transposed.flags[0], transposed.flags[1]);
    std::swap(transposed.sizes[0], transposed.sizes[1]);
    FortranCall(library, transposed, {b, a, c}, factors_, work_)();
  }
}

void Operands::check_item(Index item) const {
  const Problem solved = problem(item);
  const bool is_solve = solved.operation == Operation::triangular_solve;
  Vector actual = times(solved.c, probe_);
  Vector expected = before_[item];
  if (is_solve) {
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
  // Rounding errors add up like a random walk. A reduced precision lies far beyond this.
  const double epsilon = is_double(case_.precision) ? 0x1p-52 : 0x1p-23;
  const double root_n = std::sqrt(solved.n());
  const double root_k = std::sqrt(solved.k());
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
    if (!(residual < static_cast<double>(50 + 4 * std::min(case_.sizes[0], case_.sizes[1]))))
      throw std::runtime_error(
          fmt::format("WRONG RESULT: a residual of {:.1e} roundings", residual));
    return residual;
  }
  in_parallel(case_.count, 1, [&](Range items) {
    for (Index item = items.begin; item < items.end; ++item) check_item(item);
  });
  return std::nullopt;
}

}  // namespace offblas
