#include "routines/condensed/merge.hpp"

#include <numbers>
#include <numeric>

#include "offload/verify/rounding.hpp"
#include "routines/condensed/host_driver.hpp"

namespace offblas {
namespace {

// A merge scales its subproblem so that the norm is near 1. This lower limit on the norm keeps the
// scale finite for a subproblem that is all zeros.
constexpr double kLeastNorm = 0x1p-900;

// The deflation tolerance is kNegligible, which is eight roundings in double precision, times the
// smallest scale that matters in the matrix. That scale is taken to be at least kLeastScale of the
// merge's norm, so that no square in the secular equation underflows or overflows.
constexpr double kNegligible = 0x1p-50, kLeastScale = 0x1p-60;

// Whether two poles that lie `gap` apart are close enough to deflate one of them. A Givens rotation
// then moves both elements of z onto one pole, and the off-diagonal term that the rotation creates
// is within `tolerance`.
bool are_close(double gap, double lower_z, double upper_z, double tolerance) {
  return std::abs(gap * lower_z * upper_z) <= tolerance * (lower_z * lower_z + upper_z * upper_z);
}

}  // namespace

// Counts the levels of halving as LAPACK does: stedc halves until its largest part is small enough
// to be a leaf, and bdsdc until its average part is.
Subproblem Subproblem::of_block(const Condensed& matrix, Range block) {
  Subproblem whole{block};
  for (Index part = block.size(); part > HostDriver::kLargestLeaf; ++whole.host_halvings_left)
    part = matrix.is_bidiagonal() ? part / 2 : ceil_div(part, 2);
  return whole;
}

std::array<Subproblem, 2> Subproblem::halves(const Condensed& matrix) const {
  const Index rows = range.size() - (has_null ? 1 : 0);
  const Index middle = range.begin + rows / 2 + (matrix.is_bidiagonal() ? 1 : 0);
  return {Subproblem{{range.begin, middle}, matrix.is_bidiagonal(), host_halvings_left - 1},
          Subproblem{{middle, range.end}, has_null, host_halvings_left - 1}};
}

Spectrum::Spectrum(const Condensed& matrix)
    : values(matrix.diagonal),
      first_components(values.size(), 1),
      last_components(first_components),
      host_leaf_starts(values.size(), kMerged) {
  if (matrix.is_bidiagonal()) {
    std::ranges::fill(values, kNull);
    return;
  }
  // The coupling between two halves becomes a term of rank one when the magnitude of the
  // off-diagonal element is subtracted from both diagonal elements next to it. Here every
  // off-diagonal element is such a coupling.
  for (std::size_t i = 0; i < matrix.off_diagonal.size(); ++i) {
    for (const std::size_t row : {i, i + 1}) values[row] -= std::abs(matrix.off_diagonal[i]);
  }
}

// Sets up the secular equation, and deflates. LAPACK deflates whatever is negligible compared with
// the merge's norm, which destroys the small values of a graded matrix and their vectors. Here a
// term is dropped only if it is also negligible compared with `limits.smallest_scale`.
Merge::Merge(const Condensed& matrix, const Subproblem& whole, const Spectrum& spectrum,
             const MergeLimits& limits)
    : range_(whole.range), is_bidiagonal_(matrix.is_bidiagonal()) {
  const Index middle = whole.halves(matrix)[0].range.end;
  double beta = middle < range_.end ? matrix.off_diagonal[middle - 1] : 0;
  double alpha = is_bidiagonal_ ? matrix.diagonal[middle - 1] : std::abs(beta);
  double norm = std::max(kLeastNorm, is_bidiagonal_ ? std::hypot(alpha, beta) : 2 * alpha);
  for (Index at = range_.begin; at < range_.end; ++at)
    norm = std::max(norm, is_bidiagonal_ ? spectrum.values[at] : std::abs(spectrum.values[at]));
  scale_ = std::ldexp(1, -std::ilogb(norm));
  for (double* each : {&alpha, &beta, &norm}) *each *= scale_;
  const double tolerance =
      kNegligible * std::clamp(scale_ * limits.smallest_scale, kLeastScale, norm);
  const double length = std::max(std::hypot(alpha, beta), tolerance);
  rho_ = is_bidiagonal_ ? length * length : 2 * alpha;

  const auto weight = [&](double element) {
    return is_bidiagonal_ ? element / length : std::copysign(1 / std::numbers::sqrt2, element);
  };
  std::vector<Pair> pairs;
  double norm_on_host = norm;
  for (Index at = range_.begin; at < range_.end; ++at) {
    const double first = spectrum.first_components[at], last = spectrum.last_components[at];
    const bool is_in_first_half = at < middle;
    pairs.push_back({.value = scale_ * spectrum.values[at],
                     .z = is_in_first_half ? weight(alpha) * last : weight(beta) * first,
                     .first = is_in_first_half ? first : 0,
                     .last = is_in_first_half ? 0 : last,
                     .row = at - range_.begin,
                     .host_leaf_start = spectrum.host_leaf_starts[at]});
    // `norm_on_host` predicts the norm in LAPACK's deflation tolerance. stedc scales the whole
    // matrix once instead of each merge, and its tolerance also includes the largest element of z.
    if (!is_bidiagonal_)
      norm_on_host =
          std::max(norm_on_host, scale_ * limits.largest_element * std::abs(pairs.back().z));
  }
  const double coupling = is_bidiagonal_ ? length : rho_;
  std::ranges::stable_sort(pairs, {}, &Pair::value);
  after_ = before_ = deflate(pairs, coupling, tolerance);
  for (const Pair& pair : std::span(before_).first(kept_)) {
    poles_.push_back(pair.value);
    z_.push_back(pair.z);
  }
  predict_deflation_of_host(coupling, 8 * unit_roundoff(matrix.precision) * norm_on_host);
  exact_z_.resize(kept_);
  roots_.resize(kept_);
  inverse_norms_.resize(kept_);
  slot_of_column_.resize(pairs.size());
}

// Returns the values that stay in the secular equation, followed by the deflated ones, and sets
// `kept_` to the number of the former. A value and vector of one half are deflated, and so carry
// over to the whole, if their element of z is negligible or a rotation can make it zero. In a
// bidiagonal matrix the first half's null vector gives a pole at zero, which is always kept, and
// absorbs the elements of z of all other poles near zero.
std::vector<Merge::Pair> Merge::deflate(std::span<const Pair> ascending, double coupling,
                                        double tolerance) {
  std::vector<Pair> kept, deflated;
  // Rotates two vectors so that the element of z of `from` becomes zero and `to` takes over its
  // weight. Records the rotation, and returns its sine.
  const auto gather = [&](Pair& from, Pair& to, bool is_right_only) {
    const double length = std::hypot(from.z, to.z), cosine = to.z / length, sine = -from.z / length;
    rotations_.push_back({from.row, to.row, cosine, sine, is_right_only});
    rotate(from.first, to.first, cosine, sine);
    rotate(from.last, to.last, cosine, sine);
    to.z = length;
    return sine;
  };
  for (Pair pair : ascending) {
    if (is_bidiagonal_ && kept.empty()) {
      pair.value = 0;
    } else if (coupling * std::abs(pair.z) <= tolerance) {
      deflated.push_back(pair);
      continue;
    } else if (is_bidiagonal_ && pair.value <= tolerance) {
      gather(pair, kept.front(), /*is_right_only=*/true);
      deflated.push_back(pair);
      continue;
    } else if (kept.size() > (is_bidiagonal_ ? 1 : 0)) {
      Pair& lower = kept.back();
      const double gap = pair.value - lower.value;
      if (are_close(gap, lower.z, pair.z, tolerance)) {
        const double sine = gather(lower, pair, /*is_right_only=*/false);
        pair.value = std::max(lower.value, pair.value - gap * sine * sine);
        lower.value += gap * sine * sine;
        deflated.push_back(lower);
        kept.pop_back();
      }
    }
    kept.push_back(pair);
  }
  if (is_bidiagonal_ && coupling * std::abs(kept[0].z) < tolerance)
    kept[0].z = std::copysign(tolerance / coupling, kept[0].z);
  // `write_column` undoes the rotations, which it must do from the last to the first.
  std::ranges::reverse(rotations_);
  kept_ = std::ssize(kept);
  kept.insert(kept.end(), deflated.begin(), deflated.end());
  return kept;
}

// Fills in `signs_on_host_`. LAPACK's deflation tolerance is wider than the one used here, by far
// in single precision, and a vector that LAPACK deflates does not get the sign that the secular
// equation would give it. So this function goes through the poles as `deflate` would with LAPACK's
// `tolerance`, but tracks only the position and the sign of each vector's largest element.
void Merge::predict_deflation_of_host(double coupling, double tolerance) {
  struct Vector {
    // The pole at which the vector has its largest element.
    Index pole;
    // The sign of that largest element: 1 or -1.
    int sign;
  };
  signs_on_host_.resize(kept_);
  std::optional<Vector> lower;
  double lower_z = 0;
  for (Index pole = is_bidiagonal_ ? 1 : 0; pole < kept_; ++pole) {
    if (coupling * std::abs(z_[pole]) <= tolerance) {
      signs_on_host_[pole] = 1;
      continue;
    }
    before_[pole].host_leaf_start = Spectrum::kMerged;
    // No rotation is predicted for a bidiagonal matrix: LAPACK's bdsdc rotates only poles that are
    // almost exactly equal, and the vectors of equal values are arbitrary anyway.
    if (is_bidiagonal_ || !lower ||
        !are_close(poles_[pole] - poles_[lower->pole], lower_z, z_[pole], tolerance)) {
      lower = {pole, 1};
      lower_z = z_[pole];
      continue;
    }
    // LAPACK would rotate the two vectors, deflate cosine * lower + sine * upper, and keep cosine *
    // upper - sine * lower. Only the signs of the cosine and the sine matter here.
    const int cosine = z_[pole] < 0 ? -1 : 1, sine = lower_z < 0 ? 1 : -1;
    if (std::abs(z_[pole]) > std::abs(lower_z)) {
      signs_on_host_[lower->pole] = cosine * lower->sign;
      lower = {pole, cosine};
    } else {
      signs_on_host_[pole] = sine;
      lower->sign *= -sine;
    }
    lower_z = std::hypot(lower_z, z_[pole]);
  }
}

bool Merge::advance(int pass, Index slot) {
  if (pass == 0) {
    const std::optional<SecularRoot> root = equation().root(slot);
    roots_[slot] = root.value_or(SecularRoot{});
    return root.has_value();
  }
  if (pass == 2) return finish_vector(slot);
  exact_z_[slot] = equation().exact_z(roots_, slot);
  return true;
}

// Computes the norm, the sign and the first and last components of the vector of the root in
// `slot`. Returns false if the result is not finite.
bool Merge::finish_vector(Index slot) {
  // The squares are summed in short runs, whose totals are added in long double. A norm that was
  // off by many roundings would show as a loss of orthonormality in the product of the vector with
  // itself.
  constexpr Index kShortSum = 64;
  const SecularEquation own = equation();
  long double left_squares = 0, right_squares = 0;
  double first = 0, last = 0;
  for_each_part({0, kept_}, kShortSum, [&](Range some) {
    double left_part = 0, right_part = 0;
    for (Index pole = some.begin; pole < some.end; ++pole) {
      const double right = right_element(own, slot, pole), left = left_element(right, pole);
      left_part += left * left;
      right_part += right * right;
      first += right * before_[pole].first;
      last += right * before_[pole].last;
    }
    left_squares += left_part;
    right_squares += right_part;
  });
  const Index nearest = roots_[slot].origin == poles_[slot] ? slot : slot + 1;
  const double own_element = right_element(own, slot, nearest);
  const bool host_deflates =
      signs_on_host_[nearest] != 0 && 2 * own_element * own_element > right_squares;
  const int sign = host_deflates && signs_on_host_[nearest] * own_element < 0 ? -1 : 1;

  const auto scale = static_cast<double>(sign / std::sqrt(right_squares));
  inverse_norms_[slot] = {static_cast<double>(sign / std::sqrt(left_squares)), scale};
  after_[slot] = {
      .value = own.value_of(roots_[slot]),
      .z = 0,
      .first = first * scale,
      .last = last * scale,
      .row = 0,
      .host_leaf_start = host_deflates ? before_[nearest].host_leaf_start : Spectrum::kMerged};
  return std::isfinite(right_squares * scale + after_[slot].value);
}

void Merge::finish(Spectrum& spectrum) {
  std::iota(slot_of_column_.begin(), slot_of_column_.end(), 0);
  std::ranges::sort(slot_of_column_, {}, [&](Index slot) {
    return std::pair((is_bidiagonal_ ? -1 : 1) * after_[slot].value, slot);
  });
  for (Index col = 0; col < range_.size(); ++col) {
    const Pair& pair = after_[slot_of_column_[col]];
    spectrum.values[range_.begin + col] = pair.value / scale_;
    spectrum.host_leaf_starts[range_.begin + col] = pair.host_leaf_start;
    spectrum.first_components[range_.begin + col] = pair.first;
    spectrum.last_components[range_.begin + col] = pair.last;
  }
}

void Merge::write_column(Vectors side, Index col, double sign, const MatrixView& to) const {
  with_element_type(to.precision, [&]<class Element>(Element) {
    using Real = RealOf<Element>;
    auto* out = reinterpret_cast<Element*>(to.data);
    std::fill_n(out, range_.size(), Element{});
    const Index slot = slot_of_column_[col];
    const bool is_left = side == Vectors::left;
    if (slot >= kept_) {
      out[before_[slot].row] = static_cast<Real>(sign);
    } else {
      const SecularEquation own = equation();
      const double scale = sign * inverse_norms_[slot][is_left ? 0 : 1];
      for (Index pole = 0; pole < kept_; ++pole) {
        const double right = right_element(own, slot, pole);
        out[before_[pole].row] =
            static_cast<Real>(scale * (is_left ? left_element(right, pole) : right));
      }
    }
    for (const Rotation& each : rotations_) {
      if (is_left && each.is_right_only) continue;
      double first = std::real(out[each.first]), second = std::real(out[each.second]);
      rotate(first, second, each.cosine, -each.sine);
      out[each.first] = static_cast<Real>(first);
      out[each.second] = static_cast<Real>(second);
    }
  });
}

}  // namespace offblas
