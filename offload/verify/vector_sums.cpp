#include "offload/verify/vector_sums.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "system/vectorised.hpp"

namespace offblas {
namespace {

// A SIMD vector of `kBytes` bytes with lanes of type `Real`.
template <class Real, int kBytes>
struct Vector {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias in a template.
  typedef Real Type __attribute__((vector_size(kBytes)));
};

// Calls `loop(zero, width)` with the widest SIMD vectors. The type of `zero`, float or double,
// tells the loop the real type of `precision`.
template <class Loop>
auto vectorised(Precision precision, const Loop& loop) {
  if (is_double(precision)) return with_widest_simd([&](auto width) { return loop(0.0, width); });
  return with_widest_simd([&](auto width) { return loop(0.0F, width); });
}

// Loads a value from memory that need not be aligned.
template <class Value>
void read(Value& to, const void* from) {
  std::memcpy(&to, from, sizeof to);
}

// Adds up a SIMD vector's even lanes into the real part of the result, and its odd lanes into the
// imaginary part, as befits interleaved complex numbers.
template <class Real, int kBytes>
Scalar add_lanes(const typename Vector<Real, kBytes>::Type& lanes) {
  if constexpr (kBytes == 2 * sizeof(Real)) {
    return {lanes[0], lanes[1]};
  } else {
    typename Vector<Real, kBytes / 2>::Type low, high;
    read(low, &lanes);
    read(high, reinterpret_cast<const std::byte*>(&lanes) + kBytes / 2);
    low += high;
    return add_lanes<Real, kBytes / 2>(low);
  }
}

// Completes `add_lanes` for real data, where even and odd lanes belong to the same sum.
double sum_of_parts(Scalar lanes) { return lanes.real() + lanes.imag(); }

// Each loop keeps this many independent accumulators, to hide the latency of floating-point
// addition.
constexpr Index kChains = 4;

// The dot product of `count` weights and values, with the terms at even and odd indices summed into
// the real and imaginary parts. With `kSquares`, also sums the squares of the values.
template <bool kSquares, class Real, int kBytes>
WeightedSum sum_reals(const Real* weights, const Real* values, Index count) {
  using Lanes = typename Vector<Real, kBytes>::Type;
  constexpr Index kLanes = kBytes / sizeof(Real);
  Lanes sums[kChains]{}, squares[kChains]{};  // NOLINT(modernize-avoid-c-arrays)
  const auto step = [&](Index chain, Index at) {
    Lanes weight, value;
    read(weight, weights + at);
    read(value, values + at);
    sums[chain] += weight * value;
    if (kSquares) squares[chain] += value * value;
  };
  Index at = 0;
  for (; at + kChains * kLanes <= count; at += kChains * kLanes) {
#pragma GCC unroll 4
    for (Index chain = 0; chain < kChains; ++chain) step(chain, at + chain * kLanes);
  }
  for (; at + kLanes <= count; at += kLanes) step(0, at);
  sums[0] += sums[1] + (sums[2] + sums[3]);
  squares[0] += squares[1] + (squares[2] + squares[3]);
  WeightedSum result{add_lanes<Real, kBytes>(sums[0]),
                     kSquares ? sum_of_parts(add_lanes<Real, kBytes>(squares[0])) : 0};
  for (; at < count; ++at) {
    const double value = values[at], term = value * weights[at];
    result.sum += at % 2 == 0 ? Scalar(term) : Scalar(0, term);
    if (kSquares) result.squares += value * value;
  }
  return result;
}

// Computes sums[i] += weight * values[i], with the weight `even` at even indices and `odd` at odd
// ones. Opposite signs conjugate interleaved complex numbers.
template <class Real, int kBytes>
void add_reals(Real even, Real odd, const Real* values, Index count, Real* sums) {
  using Lanes = typename Vector<Real, kBytes>::Type;
  constexpr Index kLanes = kBytes / sizeof(Real);
  Lanes weights{};
  for (Index lane = 0; lane < kLanes; ++lane) weights[lane] = lane % 2 == 0 ? even : odd;
  Index at = 0;
#pragma GCC unroll 4
  for (; at + kLanes <= count; at += kLanes) {
    Lanes value, sum;
    read(value, values + at);
    read(sum, sums + at);
    sum += weights * value;
    std::memcpy(sums + at, &sum, sizeof sum);
  }
  for (; at < count; ++at) sums[at] += (at % 2 == 0 ? even : odd) * values[at];
}

// Swaps the real and imaginary part of each complex number in a SIMD vector.
template <class Lanes, std::size_t... kLane>
void swap_parts(Lanes& lanes, std::index_sequence<kLane...>) {
  lanes = __builtin_shufflevector(lanes, lanes, (kLane ^ 1)...);
}

// The inner product of two arrays of `count` reals, which are interleaved complex numbers if
// `kIsComplex`. A `sign` of -1 conjugates `right`. The sums are in double precision, which holds
// any product of two floats exactly.
template <bool kIsComplex, class Real, int kBytes>
InnerProduct dot_reals(const Real* left, const Real* right, Index count, double sign) {
  constexpr Index kLanes = kBytes / sizeof(double);
  using Lanes = typename Vector<double, kBytes>::Type;
  using Bits = typename Vector<std::int64_t, kBytes>::Type;
  // `straight` sums the products real * real and imaginary * imaginary, `crossed` sums the mixed
  // products, and `sizes` sums the absolute values of all of them.
  Lanes straight[kChains]{}, crossed[kChains]{},
      sizes[kChains]{};  // NOLINT(modernize-avoid-c-arrays)
  const auto step = [&](Index chain, const Real* lefts, const Real* rights) {
    Lanes one, other;
    for (Index lane = 0; lane < kLanes; ++lane) {
      one[lane] = lefts[lane];
      other[lane] = rights[lane];
    }
    const auto add_term = [&](Lanes& sum) {
      const Lanes term = one * other;
      sum += term;
      sizes[chain] += reinterpret_cast<Lanes>(reinterpret_cast<Bits>(term) & INT64_MAX);
    };
    add_term(straight[chain]);
    if (!kIsComplex) return;
    swap_parts(other, std::make_index_sequence<kLanes>());
    add_term(crossed[chain]);
  };
  Index at = 0;
  for (; at + kChains * kLanes <= count; at += kChains * kLanes) {
#pragma GCC unroll 4
    for (Index chain = 0; chain < kChains; ++chain)
      step(chain, left + at + chain * kLanes, right + at + chain * kLanes);
  }
  for (; at < count; at += kLanes) {
    std::array<Real, kLanes> lefts{}, rights{};
    std::copy_n(left + at, std::min(kLanes, count - at), lefts.begin());
    std::copy_n(right + at, std::min(kLanes, count - at), rights.begin());
    step(0, lefts.data(), rights.data());
  }
  const auto add_up = [](Lanes* chains) {
    chains[0] += chains[1] + (chains[2] + chains[3]);
    return add_lanes<double, kBytes>(chains[0]);
  };
  const Scalar same = add_up(straight), mixed = add_up(crossed);
  return {kIsComplex ? Scalar(same.real() - sign * same.imag(), sign * mixed.real() + mixed.imag())
                     : sum_of_parts(same),
          sum_of_parts(add_up(sizes))};
}

template <class Real>
const Real* reals(const std::byte* bytes) {
  return reinterpret_cast<const Real*>(bytes);
}

// The checksum hashes each word with a key that depends on the word's position, so that moved words
// are noticed too. Successive keys differ by this constant, 2^32 divided by the golden ratio.
constexpr std::uint32_t kKeyStep = 0x9e3779b9;

std::uint32_t key_of(Index word, std::uint32_t salt) {
  return salt + static_cast<std::uint32_t>(word) * kKeyStep;
}

// Hashes one 32-bit word. Every step is invertible, so for a given key different words give
// different hashes.
std::uint32_t hash_of(const std::byte* bytes, std::uint32_t key) {
  std::uint32_t word = 0;
  read(word, bytes);
  word ^= key;
  return (word ^ word >> 15) * (key | 1);
}

}  // namespace

WeightedSum weighted_sum(Precision precision, const std::byte* weights, const std::byte* elements,
                         Index count, bool wants_squares) {
  count *= parts(precision);
  WeightedSum result = vectorised(precision, [&]<class Real, int kBytes>(Real, Width<kBytes>) {
    return wants_squares
               ? sum_reals<true, Real, kBytes>(reals<Real>(weights), reals<Real>(elements), count)
               : sum_reals<false, Real, kBytes>(reals<Real>(weights), reals<Real>(elements), count);
  });
  if (!is_complex(precision)) result.sum = sum_of_parts(result.sum);
  return result;
}

void add_multiple(Precision precision, double weight, bool conjugates, const std::byte* elements,
                  Index count, std::byte* sums) {
  vectorised(precision, [&]<class Real, int kBytes>(Real, Width<kBytes>) {
    add_reals<Real, kBytes>(static_cast<Real>(weight),
                            static_cast<Real>(conjugates ? -weight : weight), reals<Real>(elements),
                            count * parts(precision), reinterpret_cast<Real*>(sums));
  });
}

InnerProduct inner_product(Precision precision, const std::byte* left, const std::byte* right,
                           Index count, bool conjugates_right) {
  return vectorised(precision, [&]<class Real, int kBytes>(Real, Width<kBytes>) {
    if (!is_complex(precision))
      return dot_reals<false, Real, kBytes>(reals<Real>(left), reals<Real>(right), count, 1);
    return dot_reals<true, Real, kBytes>(reals<Real>(left), reals<Real>(right), 2 * count,
                                         conjugates_right ? -1 : 1);
  });
}

std::uint32_t checksum(const std::byte* words, Index count, Index first_word, std::uint32_t salt) {
  return with_widest_simd([&](auto) {
    std::uint32_t sum = 0, key = key_of(first_word, salt);
    for (Index i = 0; i < count; ++i, key += kKeyStep) sum += hash_of(words + 4 * i, key);
    return sum;
  });
}

void add_to_checksums(const std::byte* elements, Index count, Index words_per_element, Index row,
                      std::uint32_t salt, std::uint32_t* sums) {
  const auto words = static_cast<std::uint32_t>(count * words_per_element);
  const auto within_element = static_cast<std::uint32_t>(words_per_element - 1);
  const std::uint32_t key = key_of(row * words_per_element, salt);
  with_widest_simd([=](auto) {
    for (std::uint32_t i = 0; i < words; ++i)
      sums[i] += hash_of(elements + 4 * std::size_t{i}, key + (i & within_element) * kKeyStep);
  });
}

}  // namespace offblas
