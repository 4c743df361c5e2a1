#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>

namespace offblas {

// Sizes, strides and indices have 64 bits, whichever integers the caller uses.
using Index = std::int64_t;
// A scalar such as alpha or beta, in a type that can hold the value of any precision.
using Scalar = std::complex<double>;
using Seconds = double;

// The element types of BLAS, in the order s, d, c, z. The number is the bits in a whole element, so
// c64 is a complex number of two floats.
enum class Precision : std::uint8_t { f32, f64, c64, c128 };

inline constexpr std::array kPrecisions{Precision::f32, Precision::f64, Precision::c64,
                                        Precision::c128};

// A table with one entry for each precision, indexed by index_of(precision).
template <class T>
using PerPrecision = std::array<T, kPrecisions.size()>;

constexpr std::size_t index_of(Precision precision) { return static_cast<std::size_t>(precision); }
constexpr char letter_of(Precision precision) { return "sdcz"[index_of(precision)]; }

// The precision that a BLAS prefix (s, d, c or z) stands for, or nullopt for any other letter.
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

// The precision of an element's real part, in which LAPACK gives norms and scale factors.
constexpr Precision real_precision(Precision precision) {
  return is_double(precision) ? Precision::f64 : Precision::f32;
}

// The number of real numbers in one element: two if it is complex, and else one.
constexpr Index parts(Precision precision) { return is_complex(precision) ? 2 : 1; }
// The real floating-point operations in one multiply-add of elements.
constexpr Index flops_per_term(Precision precision) { return is_complex(precision) ? 8 : 2; }

constexpr Index element_bytes(Precision precision) {
  return parts(precision) * (is_double(precision) ? 8 : 4);
}

// Calls the generic lambda `visit` with a zero of the C++ type that matches `precision`. This turns
// the run-time precision into a template parameter, for the few loops that compute on the host.
template <class Visitor>
decltype(auto) with_element_type(Precision precision, Visitor&& visit) {
  if (precision == Precision::f32) return visit(float{});
  if (precision == Precision::f64) return visit(double{});
  if (precision == Precision::c64) return visit(std::complex<float>{});
  return visit(std::complex<double>{});
}

// Rounds a complex double to the type Element. A real type drops the imaginary part.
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
