#include "routines/condensed/bisection.hpp"

#include <bit>

namespace offblas {
namespace {

// How many bisection searches one thread runs in lockstep. Each step of a Sturm count must wait for
// the division of the step before, so interleaving independent counts keeps the processor busy.
constexpr Index kSearches = 8;
using PerSearch = std::array<double, kSearches>;

// Values below this magnitude count as zero, which keeps slow subnormal numbers out of the search.
constexpr double kLeastValue = 0x1p-1000;

// A condensed matrix is scaled so that all its values are far below this.
constexpr double kBeyondAllValues = 0x1p60;

// Returns, for each shift, how many eigenvalues or singular values lie below that shift. This is
// the Sturm count: the number of negative pivots when eliminating the matrix minus shift * I.
PerSearch count_below(const Condensed& matrix, const PerSearch& shifts) {
  PerSearch pivots{}, counts{};
  pivots.fill(1);
  const auto eliminate = [&](double diagonal, double off_diagonal) {
    for (Index i = 0; i < kSearches; ++i) {
      const double pivot = diagonal - shifts[i] - off_diagonal * (off_diagonal / pivots[i]);
      pivots[i] = pivot == 0 ? kLeastValue : pivot;
      counts[i] += pivot < 0 ? 1 : 0;
    }
  };
  // For a bidiagonal matrix of order n, the count runs on the tridiagonal matrix of order 2n that
  // has a zero diagonal, and the bidiagonal matrix's elements interleaved on its off-diagonal. Its
  // eigenvalues are plus and minus the singular values, so the n negative ones are subtracted.
  const bool is_bidiagonal = matrix.is_bidiagonal();
  if (is_bidiagonal) counts.fill(-static_cast<double>(matrix.order()));
  for (Index row = 0; row < matrix.order(); ++row) {
    eliminate(is_bidiagonal ? 0 : matrix.diagonal[row], row > 0 ? matrix.off_diagonal[row - 1] : 0);
    if (is_bidiagonal) eliminate(0, matrix.diagonal[row]);
  }
  return counts;
}

// Returns a point between `low` and `high` that halves the number of doubles in the interval, not
// its length, by averaging their bit patterns. No search then takes more than 66 steps.
double middle_in_bits(double low, double high) {
  if (high <= 0) return -middle_in_bits(-high, -low);
  if (low < kLeastValue) return low < -kLeastValue ? -kLeastValue : kLeastValue;
  return std::bit_cast<double>(
      (std::bit_cast<std::uint64_t>(low) + std::bit_cast<std::uint64_t>(high)) / 2);
}

// The state of the bisection for one value, which starts from the `guess` of divide and conquer.
// Most guesses are already right, and two Sturm counts just below and above the guess prove that.
// Otherwise the search moves away from the guess in growing steps, and then bisects.
struct Search {
  // The factor by which `radius` grows when the value turns out to lie further from the guess.
  static constexpr double kGrowth = 16;

  // `values_below` is the index of the wanted value in ascending order.
  double guess = 0, values_below = 0;
  // The wanted value is known to lie between `low` and `high`.
  double low = 0, high = 0;
  // The distance from `guess` at which the next Sturm counts are taken.
  double radius = 0;

  // The point at which to take the next Sturm count, or nullopt if the interval is narrow enough.
  std::optional<double> next_shift(double roundoff, double tolerance) const {
    const double accuracy =
        std::max(tolerance, 2 * roundoff * std::min(std::abs(low), std::abs(high)));
    if (high - low <= 2.5 * std::max(accuracy, kLeastValue)) return std::nullopt;
    if (low < guess - radius && guess - radius < high) return guess - radius;
    if (low < guess + radius && guess + radius < high) return guess + radius;
    const double middle = middle_in_bits(low, high);
    return low < middle && middle < high ? std::optional(middle) : std::nullopt;
  }

  // Shrinks the interval, given that `count` values lie below `shift`.
  void narrow(double shift, double count) {
    (count > values_below ? high : low) = shift;
    if (high <= guess - radius || low >= guess + radius) radius *= kGrowth;
  }

  double result() const {
    if (low <= 0 && 0 <= high && high - low <= 3 * kLeastValue) return 0;
    return low <= guess && guess <= high ? guess : (low + high) / 2;
  }
};

// Narrows every search to the relative error `roundoff` or the absolute error `tolerance`. The copy
// threads share the searches.
void finish_searches(Stream& stream, const Condensed& matrix, double roundoff, double tolerance,
                     std::span<Search> all) {
  stream.for_each_on_host(ceil_div(std::ssize(all), kSearches), [&](Index turn) {
    const Range own = Range{0, kSearches}.shifted(turn * kSearches).within({0, std::ssize(all)});
    const std::span searches = all.subspan(own.begin, own.size());
    for (;;) {
      std::array<std::optional<double>, kSearches> wanted;
      PerSearch shifts{};
      for (Index i = 0; i < kSearches; ++i) {
        if (i < own.size()) wanted[i] = searches[i].next_shift(roundoff, tolerance);
        // An idle lane gets a shift outside the spectrum, at which no pivot is tiny.
        shifts[i] = wanted[i].value_or(kBeyondAllValues);
      }
      if (std::ranges::count(wanted, std::optional<double>()) == kSearches) break;
      const PerSearch counts = count_below(matrix, shifts);
      for (Index i = 0; i < own.size(); ++i) {
        if (wanted[i]) searches[i].narrow(shifts[i], counts[i]);
      }
    }
  });
}

}  // namespace

std::vector<double> bisect_eigenvalues(Stream& stream, const Condensed& matrix,
                                       std::span<const Index> positions) {
  const double bound = 2 * matrix.norm_bound();
  std::vector<Search> searches;
  // With its guess outside the interval, a search only bisects.
  for (const Index position : positions) {
    searches.push_back({.guess = kBeyondAllValues,
                        .values_below = static_cast<double>(position),
                        .low = -bound,
                        .high = bound});
  }
  finish_searches(stream, matrix, /*roundoff=*/0x1p-54, /*tolerance=*/0, searches);
  std::vector<double> values(searches.size());
  std::ranges::transform(searches, values.begin(), &Search::result);
  return values;
}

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
  // A bound on the error of divide and conquer, which always runs in double precision.
  const double most_error = 0x1p-44 * norm;
  std::vector<Search> searches;
  for (Index i = refined.begin; i < refined.end; ++i) {
    const double guess = values[i];
    searches.push_back(
        {.guess = guess,
         .values_below = static_cast<double>(i),
         .low = matrix.is_bidiagonal() ? std::max(0.0, guess - most_error) : guess - most_error,
         .high = guess + most_error,
         .radius = std::max({2 * roundoff * std::abs(guess), tolerance, 0x1p-60 * most_error})});
  }
  finish_searches(stream, matrix, roundoff, tolerance, searches);
  std::ranges::transform(searches, values.begin() + refined.begin, &Search::result);
  std::ranges::sort(values);
  if (matrix.is_bidiagonal()) std::ranges::reverse(values);
}

}  // namespace offblas
