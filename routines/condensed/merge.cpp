#include "routines/condensed/merge.hpp"

#include <numbers>
#include <numeric>

#include "offload/verify/rounding.hpp"
#include "routines/condensed/host_driver.hpp"

namespace offblas {
namespace {

// A merge scales its norm to 1. A matrix of zeros is given this norm.
constexpr double kLeastNorm = 0x1p-900;

// Deflation drops what is below eight roundings of the smallest scale that counts. It looks no
// further down than this, so that no square in the secular equation leaves the range.
constexpr double kNegligible = 0x1p-50, kLeastScale = 0x1p-60;

// Whether a rotation can move all of z from one of two poles to the other, at a negligible cost.
bool are_close(double gap, double lower_z, double upper_z, double tolerance) {
  return std::abs(gap * lower_z * upper_z) <= tolerance * (lower_z * lower_z + upper_z * upper_z);
}

}  // namespace

// stedc halves until its largest part is a leaf, and bdsdc until its average part is one.
Subproblem Subproblem::of_block(const Condensed& matrix, Range block) {
  Subproblem whole{block};
  for (Index part = block.size(); part > HostDriver::kLargestLeaf; ++whole.cuts_of_host)
    part = matrix.is_bidiagonal() ? part / 2 : ceil_div(part, 2);
  return whole;
}

std::array<Subproblem, 2> Subproblem::halves(const Condensed& matrix) const {
  const Index rows = range.size() - (has_null ? 1 : 0);
  const Index middle = range.begin + rows / 2 + (matrix.is_bidiagonal() ? 1 : 0);
  return {Subproblem{{range.begin, middle}, matrix.is_bidiagonal(), cuts_of_host - 1},
          Subproblem{{middle, range.end}, has_null, cuts_of_host - 1}};
}

Spectrum::Spectrum(const Condensed& matrix)
    : values(matrix.diagonal),
      firsts(values.size(), 1),
      lasts(firsts),
      leaves_of_host(values.size(), kMerged) {
  if (matrix.is_bidiagonal()) {
    std::ranges::fill(values, kNull);
    return;
  }
  // What joins two halves is of rank one, once it has its share of the diagonal.
  for (std::size_t i = 0; i < matrix.beside.size(); ++i) {
    for (const std::size_t row : {i, i + 1}) values[row] -= std::abs(matrix.beside[i]);
  }
}

// LAPACK deflates what is negligible beside the merge's norm, which costs a graded matrix its small
// values and their vectors. Here only what is also negligible beside the smallest scale is dropped.
Merge::Merge(const Condensed& matrix, const Subproblem& whole, const Spectrum& spectrum,
             const MergeLimits& limits)
    : range_(whole.range), is_bidiagonal_(matrix.is_bidiagonal()) {
  const Index middle = whole.halves(matrix)[0].range.end;
  double beta = middle < range_.end ? matrix.beside[middle - 1] : 0;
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
    const double first = spectrum.firsts[at], last = spectrum.lasts[at];
    const bool is_in_first_half = at < middle;
    pairs.push_back({.value = scale_ * spectrum.values[at],
                     .z = is_in_first_half ? weight(alpha) * last : weight(beta) * first,
                     .first = is_in_first_half ? first : 0,
                     .last = is_in_first_half ? 0 : last,
                     .row = at - range_.begin,
                     .leaf_of_host = spectrum.leaves_of_host[at]});
    // stedc does not scale each merge, and takes its tolerance from z as well.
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

// A pair of a half is one of the whole if its element of z is negligible. In a bidiagonal matrix
// the first half's null vector gives a pole at zero, which stays and takes in all others near zero.
std::vector<Merge::Pair> Merge::deflate(std::span<const Pair> ascending, double coupling,
                                        double tolerance) {
  std::vector<Pair> kept, deflated;
  // Moves all of z from the one to the other.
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
  std::ranges::reverse(rotations_);  // A factor undoes them.
  kept_ = std::ssize(kept);
  kept.insert(kept.end(), deflated.begin(), deflated.end());
  return kept;
}

// LAPACK's tolerance is wider, by far in single precision, and a vector that it deflates has not
// the sign that the secular equation gives. So this goes through the poles as `deflate` would with
// that tolerance, but follows only the largest element of each vector.
void Merge::predict_deflation_of_host(double coupling, double tolerance) {
  struct Vector {
    Index pole;  // Of its largest element.
    int sign;    // Of that element.
  };
  signs_on_host_.resize(kept_);
  std::optional<Vector> lower;
  double lower_z = 0;
  for (Index pole = is_bidiagonal_ ? 1 : 0; pole < kept_; ++pole) {
    if (coupling * std::abs(z_[pole]) <= tolerance) {
      signs_on_host_[pole] = 1;
      continue;
    }
    before_[pole].leaf_of_host = Spectrum::kMerged;
    // bdsdc rotates only poles that are all but equal, whose vectors are arbitrary anyway.
    if (is_bidiagonal_ || !lower ||
        !are_close(poles_[pole] - poles_[lower->pole], lower_z, z_[pole], tolerance)) {
      lower = {pole, 1};
      lower_z = z_[pole];
      continue;
    }
    // The deflated vector is cosine * lower + sine * upper, and cosine * upper - sine * lower
    // stays.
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

bool Merge::finish_vector(Index slot) {
  // A norm that was off by many roundings would show in every product of the vector with itself.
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
      .leaf_of_host = host_deflates ? before_[nearest].leaf_of_host : Spectrum::kMerged};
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
    spectrum.leaves_of_host[range_.begin + col] = pair.leaf_of_host;
    spectrum.firsts[range_.begin + col] = pair.first;
    spectrum.lasts[range_.begin + col] = pair.last;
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
