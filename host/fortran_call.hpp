#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

namespace offblas {

// Integers are passed to Fortran as the address of a 64-bit value. On a little-endian machine, a
// library with 32-bit integers finds the right value at that address too.
static_assert(std::endian::native == std::endian::little);

// Calls a Fortran subroutine. Pointer arguments are passed as they are, and all others by address.
// Fortran also expects a hidden length for each character argument after the visible ones, so four
// lengths of 1 are appended. A routine with fewer character arguments ignores the rest.
template <class... Arguments>
void call_fortran(void* routine, const Arguments&... arguments) {
  const auto address_of = []<class T>(const T& argument) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      return &argument;
    }
  };
  using Length = std::size_t;
  reinterpret_cast<void (*)(decltype(address_of(arguments))..., Length, Length, Length, Length)>(
      routine)(address_of(arguments)..., 1, 1, 1, 1);
}

}  // namespace offblas
