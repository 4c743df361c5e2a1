#include "routines/condensed/merge.hpp"

#include <numbers>
#include <numeric>

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Far below the rounding of the whole matrix, and large enough that no square leaves the range.
constexpr double kLeastNorm = 0x1p-100;

void rotate(double& first, double& second, double cosine, double sine) {
  const double old = first;
  first = cosine * old + sine * second;
  second = cosine * second - sine * old;
}

}  // namespace

std::array<Subproblem, 2> Subproblem::halves(const Condensed& matrix) const {
  const Index rows = range.size() - (has_null ? 1 : 0);
  const Index middle = range.begin + rows / 2 + (matrix.is_bidiagonal() ? 1 : 0);
  return {Subproblem{{range.begin, middle}, matrix.is_bidiagonal()},
          Subproblem{{middle, range.end}, has_null}};
}

Spectrum::Spectrum(const Condensed& matrix)
    : values(matrix.diagonal), firsts(values.size(), 1), lasts(firsts) {
  if (matrix.is_bidiagonal()) {
    std::ranges::fill(values, kNull);
    return;
  }
  // What joins two halves is of rank one, once it has its share of the diagonal.
  for (std::size_t i = 0; i < matrix.beside.size(); ++i) {
    for (const std::size_t row : {i, i + 1}) values[row] -= std::abs(matrix.beside[i]);
  }
}

Merge::Merge(const Condensed& matrix, const Subproblem& whole, const Spectrum& spectrum)
    : range_(whole.range), is_bidiagonal_(matrix.is_bidiagonal()) {
  const Index middle = whole.halves(matrix)[0].range.end;
  const double beta = middle < range_.end ? matrix.beside[middle - 1] : 0;
  const double alpha = is_bidiagonal_ ? matrix.diagonal[middle - 1] : std::abs(beta);
  double length = std::hypot(alpha, beta);
  double norm = std::max(kLeastNorm, is_bidiagonal_ ? length : 2 * alpha);
  for (Index at = range_.begin; at < range_.end; ++at)
    norm = std::max(norm, is_bidiagonal_ ? spectrum.values[at] : std::abs(spectrum.values[at]));
  const double tolerance = 0x1p-50 * norm;
  length = std::max(length, tolerance);
  rho_ = is_bidiagonal_ ? length * length : 2 * alpha;

  const auto weight = [&](double element) {
    return is_bidiagonal_ ? element / length : std::copysign(1 / std::numbers::sqrt2, element);
  };
  std::vector<Pair> pairs;
  for (Index at = range_.begin; at < range_.end; ++at) {
    const double value = spectrum.values[at], first = spectrum.firsts[at],
                 last = spectrum.lasts[at];
    const Index row = at - range_.begin;
    pairs.push_back(at < middle ? Pair{value, weight(alpha) * last, first, 0, row}
                                : Pair{value, weight(beta) * first, 0, last, row});
  }
  std::ranges::stable_sort(pairs, {}, &Pair::value);
  after_ = before_ = deflate(pairs, is_bidiagonal_ ? length : rho_, tolerance);
  for (const Pair& pair : std::span(before_).first(kept_)) {
    poles_.push_back(pair.value);
    z_.push_back(pair.z);
  }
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
      if (std::abs(gap * lower.z * pair.z) <= tolerance * (lower.z * lower.z + pair.z * pair.z)) {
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
  const auto scale = static_cast<double>(1 / std::sqrt(right_squares));
  inverse_norms_[slot] = {static_cast<double>(1 / std::sqrt(left_squares)), scale};
  after_[slot] = {own.value_of(roots_[slot]), 0, first * scale, last * scale, 0};
  return std::isfinite(right_squares * scale + after_[slot].value);
}

void Merge::finish(Spectrum& spectrum) {
  std::iota(slot_of_column_.begin(), slot_of_column_.end(), 0);
  std::ranges::sort(slot_of_column_, {}, [&](Index slot) {
    return std::pair((is_bidiagonal_ ? -1 : 1) * after_[slot].value, slot);
  });
  for (Index col = 0; col < range_.size(); ++col) {
    const Pair& pair = after_[slot_of_column_[col]];
    spectrum.values[range_.begin + col] = pair.value;
    spectrum.firsts[range_.begin + col] = pair.first;
    spectrum.lasts[range_.begin + col] = pair.last;
  }
}

void Merge::write_column(Vectors side, Index col, const MatrixView& to) const {
  with_element_type(to.precision, [&]<class Element>(Element) {
    using Real = RealOf<Element>;
    auto* out = reinterpret_cast<Element*>(to.data);
    std::fill_n(out, range_.size(), Element{});
    const Index slot = slot_of_column_[col];
    const bool is_left = side == Vectors::left;
    if (slot >= kept_) {
      out[before_[slot].row] = 1;
    } else {
      const SecularEquation own = equation();
      const double scale = inverse_norms_[slot][is_left ? 0 : 1];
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
