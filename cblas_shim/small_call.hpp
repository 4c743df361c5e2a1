#pragma once

#include "cblas_shim/arguments.hpp"
#include "heuristics/decision.hpp"

namespace offblas {

// Tells from a few raw arguments that a call is too small for any device, which costs a fraction of
// decoding it. It may miss such a call, but never mistakes a larger one.
template <class... Parameters>
class SmallCall {
 public:
  template <class... Raw>
  [[gnu::always_inline]] static bool recognise(const Convention& convention, Raw... raw) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
      std::uint64_t product = 1, largest = 0;
      bool is_alpha_zero = false;
      const auto look = [&]<std::size_t Position, class T>(auto argument)
          __attribute__((always_inline)) {
        if constexpr (std::is_same_v<T, Number> && Position < kFirstArray) {
          const auto size =
              static_cast<std::uint64_t>(convention.convert<Number>(argument, 0).value);
          product *= size;
          largest = std::max(largest, size);
        } else if constexpr (std::is_same_v<T, Scalar> && Position < kFirstArray &&
                             kSizes + kFlags == 5) {
          is_alpha_zero = convention.convert<Scalar>(argument, 0) == 0.0;  // See decode_gemm.
        }
      };
      (look.template operator()<I, Parameters>(raw), ...);
      // A negative size is a huge one here, and the second test keeps the product from wrapping.
      return !is_alpha_zero && largest < kMostTerms &&
             (kRepeatsASize ? product * largest : product) < kMostTerms;
    }
    (std::index_sequence_for<Parameters...>());
  }

 private:
  // A complex term takes eight flops.
  static constexpr auto kMostTerms = static_cast<std::uint64_t>(kSmallestUsefulFlops / 8);

  // Every BLAS routine has its flags, sizes and alpha before its first array.
  static constexpr std::size_t kFirstArray = [] {
    constexpr std::array is_array{std::is_same_v<Parameters, In>...};
    return static_cast<std::size_t>(std::find(is_array.begin(), is_array.end(), true) -
                                    is_array.begin());
  }();
  template <class T>
  static constexpr auto kLeading = [] {
    constexpr std::array is_one{std::is_same_v<Parameters, T>...};
    return std::count(is_one.begin(), is_one.begin() + kFirstArray, true);
  }();
  static constexpr auto kSizes = kLeading<Number>, kFlags = kLeading<Flag>;

  // A square operand uses one size twice. Only routines that have one have a flag for each size.
  static constexpr bool kRepeatsASize = kFlags >= kSizes;
};

}  // namespace offblas
