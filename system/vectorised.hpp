#pragma once

#include <type_traits>

namespace offblas {

// Passes a SIMD vector width, in bytes, to a generic lambda as a compile-time constant.
template <int kBytes>
using Width = std::integral_constant<int, kBytes>;

#if defined(__x86_64__)
// `flatten` inlines the loop into each of these wrappers, so that it is compiled with the wrapper's
// instruction set.
template <class Loop>
[[gnu::target("avx512f,fma"), gnu::flatten]] auto in_avx512(const Loop& loop) {
  return loop(Width<64>());
}
template <class Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] auto in_avx2(const Loop& loop) {
  return loop(Width<32>());
}
#endif

// Calls `loop(width)`, compiled for the widest SIMD instruction set that this processor has.
template <class Loop>
auto with_widest_simd(const Loop& loop) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return in_avx512(loop);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return in_avx2(loop);
#endif
  return loop(Width<16>());
}

}  // namespace offblas
