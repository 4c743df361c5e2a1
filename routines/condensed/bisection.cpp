#include "routines/condensed/bisection.hpp"

#include <bit>

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Each step of a count waits for a division, so several counts run side by side.
constexpr Index kAtOnce = 8;
using Several = std::array<double, kAtOnce>;

// Smaller values count as zero, which keeps the arithmetic clear of slow subnormal numbers.
constexpr double kLeastValue = 0x1p-1000;

// Sturm's count of the values below each shift: the negative pivots of the shifted matrix.
Several count_below(const Condensed& matrix, const Several& shifts) {
  Several pivots{}, counts{};
  pivots.fill(1);
  const auto eliminate = [&](double diagonal, double beside) {
    for (Index i = 0; i < kAtOnce; ++i) {
      const double pivot = diagonal - shifts[i] - beside * (beside / pivots[i]);
      pivots[i] = pivot == 0 ? kLeastValue : pivot;
      counts[i] += pivot < 0 ? 1 : 0;
    }
  };
  // Singular values are, with both signs, the eigenvalues of the tridiagonal matrix that has zeros
  // on its diagonal, and the elements of the bidiagonal one in turn beside it.
  const bool is_bidiagonal = matrix.is_bidiagonal();
  if (is_bidiagonal) counts.fill(-static_cast<double>(matrix.order()));
  for (Index row = 0; row < matrix.order(); ++row) {
    eliminate(is_bidiagonal ? 0 : matrix.diagonal[row], row > 0 ? matrix.beside[row - 1] : 0);
    if (is_bidiagonal) eliminate(0, matrix.diagonal[row]);
  }
  return counts;
}

// Halves the count of numbers between the bounds, so no search takes more than 66 steps.
double halfway(double low, double high) {
  if (high <= 0) return -halfway(-high, -low);
  if (low < kLeastValue) return low < -kLeastValue ? -kLeastValue : kLeastValue;
  return std::bit_cast<double>(
      (std::bit_cast<std::uint64_t>(low) + std::bit_cast<std::uint64_t>(high)) / 2);
}

// The search for one value. Most guesses are right already, and two counts close beside them show
// that. Otherwise the search moves out from the guess in growing steps, and then bisects.
struct Search {
  static constexpr double kGrowth = 16;

  double guess = 0, values_below = 0;
  double low = 0, high = 0;  // The value lies between these.
  double radius = 0;         // Of the next look around the guess.

  // Nothing once the search has ended.
  std::optional<double> next_shift(double roundoff, double tolerance) const {
    const double accuracy =
        std::max(tolerance, 2 * roundoff * std::min(std::abs(low), std::abs(high)));
    if (high - low <= 2.5 * std::max(accuracy, kLeastValue)) return std::nullopt;
    if (low < guess - radius && guess - radius < high) return guess - radius;
    if (low < guess + radius && guess + radius < high) return guess + radius;
    const double middle = halfway(low, high);
    return low < middle && middle < high ? std::optional(middle) : std::nullopt;
  }

  void narrow(double shift, double count) {
    (count > values_below ? high : low) = shift;
    if (high <= guess - radius || low >= guess + radius) radius *= kGrowth;
  }

  double result() const {
    if (low <= 0 && 0 <= high && high - low <= 3 * kLeastValue) return 0;
    return low <= guess && guess <= high ? guess : (low + high) / 2;
  }
};

}  // namespace

void refine_values(Stream& stream, const Condensed& matrix, const Refinement& refinement,
                   std::vector<double>& values) {
  std::ranges::sort(values);
  const double norm = std::max(-values.front(), values.back());
  const double tolerance = refinement.tolerance;
  const double bound = refinement.is_to_last_digit ? 2 * norm : norm / 32;
  const Range refined{std::ranges::upper_bound(values, -bound) - values.begin(),
                      std::ranges::lower_bound(values, bound) - values.begin()};
  const double roundoff = !is_double(matrix.precision)  ? 0x1p-28
                          : refinement.is_to_last_digit ? 0x1p-53
                                                        : 0x1p-50;
  const double most_error = 0x1p-44 * norm;  // Of divide and conquer, which runs in double.
  stream.for_each_on_host(ceil_div(std::max<Index>(0, refined.size()), kAtOnce), [&](Index turn) {
    const Range own = Range{0, kAtOnce}.shifted(refined.begin + turn * kAtOnce).within(refined);
    std::array<Search, kAtOnce> searches{};
    for (Index i = 0; i < own.size(); ++i) {
      const double guess = values[own.begin + i];
      searches[i] = {
          .guess = guess,
          .values_below = static_cast<double>(own.begin + i),
          .low = matrix.is_bidiagonal() ? std::max(0.0, guess - most_error) : guess - most_error,
          .high = guess + most_error,
          .radius = std::max({2 * roundoff * std::abs(guess), tolerance, 0x1p-60 * most_error})};
    }
    for (;;) {
      std::array<std::optional<double>, kAtOnce> wanted;
      Several shifts{};
      for (Index i = 0; i < kAtOnce; ++i) {
        wanted[i] = searches[i].next_shift(roundoff, tolerance);
        shifts[i] = wanted[i].value_or(norm);
      }
      if (std::ranges::count(wanted, std::optional<double>()) == kAtOnce) break;
      const Several counts = count_below(matrix, shifts);
      for (Index i = 0; i < kAtOnce; ++i) {
        if (wanted[i]) searches[i].narrow(shifts[i], counts[i]);
      }
    }
    for (Index i = 0; i < own.size(); ++i) values[own.begin + i] = searches[i].result();
  });
  std::ranges::sort(values);
  if (matrix.is_bidiagonal()) std::ranges::reverse(values);
}

}  // namespace offblas
