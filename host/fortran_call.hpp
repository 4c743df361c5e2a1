#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

namespace offblas {

// Everything travels by address. On a little-endian machine a 64-bit integer serves either width.
static_assert(std::endian::native == std::endian::little);

// The lengths of up to four flags follow the arguments. A routine that has fewer ignores the rest.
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
