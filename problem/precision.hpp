#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>

namespace offblas {

using Index = std::int64_t;
using Scalar = std::complex<double>;
using Seconds = double;

enum class Precision : std::uint8_t { f32, f64, c64, c128 };

inline constexpr std::array kPrecisions{Precision::f32, Precision::f64, Precision::c64,
                                        Precision::c128};

template <class T>
using PerPrecision = std::array<T, kPrecisions.size()>;

constexpr std::size_t index_of(Precision precision) { return static_cast<std::size_t>(precision); }
constexpr char letter_of(Precision precision) { return "sdcz"[index_of(precision)]; }

constexpr std::optional<Precision> precision_of(char letter) {
  for (const Precision precision : kPrecisions) {
    if (letter_of(precision) == letter) return precision;
  }
  return std::nullopt;
}

constexpr bool is_complex(Precision precision) {
  return precision == Precision::c64 || precision == Precision::c128;
}
constexpr bool is_double(Precision precision) {
  return precision == Precision::f64 || precision == Precision::c128;
}

// The number of reals in one element.
constexpr Index parts(Precision precision) { return is_complex(precision) ? 2 : 1; }
constexpr Index flops_per_term(Precision precision) { return is_complex(precision) ? 8 : 2; }

constexpr Index element_bytes(Precision precision) {
  return parts(precision) * (is_double(precision) ? 8 : 4);
}

// Calls `visit` with a zero of the element type, for the few loops that do arithmetic on the host.
template <class Visitor>
decltype(auto) with_element_type(Precision precision, Visitor&& visit) {
  if (precision == Precision::f32) return visit(float{});
  if (precision == Precision::f64) return visit(double{});
  if (precision == Precision::c64) return visit(std::complex<float>{});
  return visit(std::complex<double>{});
}

template <class Element>
Element narrow_to(Scalar value) {
  if constexpr (std::is_floating_point_v<Element>) {
    return static_cast<Element>(value.real());
  } else {
    return static_cast<Element>(value);
  }
}

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

}  // namespace offblas
