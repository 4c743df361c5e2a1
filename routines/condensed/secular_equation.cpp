#include "routines/condensed/secular_equation.hpp"

#include <array>
#include <cmath>

namespace offblas {
namespace {

// The iteration limit for one root. A root may be as close to its pole as 2^-250 of the gap between
// the poles, and in the worst case each step only halves the interval.
constexpr int kMaxSteps = 400;

// Sums and products are accumulated in this many independent partial results, or lanes, so that the
// compiler can use SIMD instructions.
constexpr std::size_t kLanes = 4;
using Lanes = std::array<double, kLanes>;

template <class Visitor>
void for_each_in_lanes(std::size_t begin, std::size_t end, Visitor visit) {
  for (; begin + kLanes <= end; begin += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) visit(begin + lane, lane);
  }
  for (; begin < end; ++begin) visit(begin, 0);
}

// The sum of the secular equation's terms z² / (pole - x) over the poles on one side of x, and the
// derivative of that sum. All terms on one side have the same sign, so nothing cancels.
struct Terms {
  double sum, slope;
};

Terms terms_of(const SecularEquation equation, std::size_t begin, std::size_t end, SecularRoot at) {
  Lanes sums{}, slopes{};
  for_each_in_lanes(begin, end, [&](std::size_t i, std::size_t lane) {
    const double ratio = equation.z[i] / equation.distance(at, equation.poles[i]);
    sums[lane] += equation.z[i] * ratio;
    slopes[lane] += ratio * ratio;
  });
  return {sums[0] + sums[1] + sums[2] + sums[3], slopes[0] + slopes[1] + slopes[2] + slopes[3]};
}

}  // namespace

double SecularEquation::value_of(SecularRoot root) const {
  if (!is_squared) return root.origin + root.offset;
  // Computes sqrt(origin² + offset) as the origin plus a small correction. Taking the square root
  // directly would add a rounding error to an origin that the offset hardly changes.
  return root.origin +
         root.offset / (root.origin + std::sqrt(root.origin * root.origin + root.offset));
}

// Each step approximates the terms on either side of the root by a single pole with the same value
// and slope, and solves the resulting quadratic equation. If that solution falls outside the
// interval that is known to contain the root, the step bisects the interval instead.
std::optional<SecularRoot> SecularEquation::root(std::size_t pole) const {
  const bool is_last = pole + 1 == poles.size();
  // The last root has no pole above it, but lies within rho * z'z of its own pole. z'z is normally
  // 1 and at most 2, so an interval of 3 * rho contains the root.
  const double gap = is_last ? 3 * rho : distance(poles[pole], poles[pole + 1]);
  SecularRoot root{poles[pole], gap / 2};
  double low = 0, high = gap;
  for (int step = 0; step < kMaxSteps; ++step) {
    const Terms below = terms_of(*this, 0, pole + 1, root);
    const Terms above = terms_of(*this, pole + 1, poles.size(), root);
    const double value = 1 / rho + below.sum + above.sum;
    const double noise = 0x1p-53 * (2 / rho + 4 * (above.sum - below.sum) +
                                    2 * std::abs(root.offset) * (below.slope + above.slope));
    if (std::abs(value) <= noise) return root;
    // The first step, at the middle of the gap, shows which pole is nearer. If the root is in the
    // upper half, the upper pole becomes its origin.
    if (step == 0 && value < 0 && !is_last) {
      root = {poles[pole + 1], -gap / 2};
      high = 0;
    }
    (value < 0 ? low : high) = root.offset;

    const double left = distance(root, poles[pole]),
                 right = is_last ? 0 : distance(root, poles[pole + 1]);
    const double left_weight = left * left * below.slope,
                 right_weight = right * right * above.slope;
    const double constant = value - left * below.slope - right * above.slope;
    double next = left_weight / constant;
    if (!is_last) {
      const bool is_from_left = root.origin == poles[pole];
      const double linear = constant * (is_from_left ? gap : -gap) + left_weight + right_weight;
      const double product = is_from_left ? left_weight * gap : -right_weight * gap;
      const double spread = std::sqrt(std::abs(linear * linear - 4 * product * constant));
      next = linear > 0 ? 2 * product / (linear + spread) : (linear - spread) / (2 * constant);
    }
    if (!(low < next && next < high)) next = (low + high) / 2;
    // The interval cannot shrink further when no double lies between its ends.
    if (next == low || next == high) return root;
    root.offset = next;
  }
  return std::nullopt;
}

// Evaluates Löwner's formula, a product of distances to the roots over distances to the poles. Each
// root is divided by the pole next to it, so the running product neither overflows nor underflows.
double SecularEquation::exact_z(std::span<const SecularRoot> roots, std::size_t pole) const {
  const double own = poles[pole];
  Lanes products{-distance(roots[pole], own) / rho, 1, 1, 1};
  const auto multiply = [&](std::size_t i, std::size_t lane) {
    products[lane] *= distance(roots[i], own) / distance(poles[i], own);
  };
  for_each_in_lanes(0, pole, multiply);
  for_each_in_lanes(pole + 1, poles.size(), multiply);
  return std::copysign(std::sqrt(products[0] * products[1] * products[2] * products[3]), z[pole]);
}

}  // namespace offblas
