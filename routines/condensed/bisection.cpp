#include "routines/condensed/bisection.hpp"

#include <bit>

namespace offblas {
namespace {

// Each step of a count waits for a division, so several counts run side by side.
constexpr Index kAtOnce = 8;
using Several = std::array<double, kAtOnce>;

// Smaller values count as zero, which keeps the arithmetic clear of slow subnormal numbers.
constexpr double kLeastValue = 0x1p-1000;

// How many singular values lie below each shift. The tridiagonal matrix that has zeros on its
// diagonal, and the elements of this one in turn beside it, has them as eigenvalues with both
// signs.
Several count_below(const Condensed& matrix, const Several& shifts) {
  Several pivots{}, counts{};
  pivots.fill(1);
  const auto eliminate = [&](double element) {
    for (Index i = 0; i < kAtOnce; ++i) {
      const double pivot = -shifts[i] - element * (element / pivots[i]);
      pivots[i] = pivot == 0 ? kLeastValue : pivot;
      counts[i] += pivot < 0 ? 0.5 : -0.5;
    }
  };
  for (Index row = 0; row < matrix.order(); ++row) {
    eliminate(row > 0 ? matrix.beside[row - 1] : 0);
    eliminate(matrix.diagonal[row]);
  }
  return counts;
}

// It halves the count of numbers between them, so no search takes more than 63 steps.
double halfway(double low, double high) {
  return std::bit_cast<double>(
      (std::bit_cast<std::uint64_t>(low) + std::bit_cast<std::uint64_t>(high)) / 2);
}

}  // namespace

void refine_small_values(Stream& stream, const Condensed& bidiagonal, std::vector<double>& values) {
  const Index n = bidiagonal.order();
  const double norm = values.front(), error = 0x1p-44 * norm;
  const Index small = std::ranges::count_if(values, [&](double each) { return each < norm / 32; });
  stream.for_each_on_host(ceil_div(small, kAtOnce), [&](Index turn) {
    // Counted from the smallest.
    const Range own = Range{0, kAtOnce}.shifted(turn * kAtOnce).within({0, small});
    Several low{}, high{}, shifts{};
    for (Index i = 0; i < kAtOnce; ++i) {
      const double guess = values[n - 1 - std::min(own.begin + i, own.end - 1)];
      low[i] = std::max(guess - error, kLeastValue);
      high[i] = guess + error;
    }
    for (;;) {
      std::ranges::transform(low, high, shifts.begin(), halfway);
      if (shifts == low) break;
      const Several counts = count_below(bidiagonal, shifts);
      for (Index i = 0; i < kAtOnce; ++i) {
        const auto smaller = static_cast<double>(std::min(own.begin + i, own.end - 1));
        (counts[i] > smaller ? high : low)[i] = shifts[i];
      }
    }
    for (Index i = 0; i < own.size(); ++i)
      values[n - 1 - own.begin - i] = low[i] > kLeastValue ? low[i] : 0;
  });
  std::ranges::sort(values, std::greater());
}

}  // namespace offblas
