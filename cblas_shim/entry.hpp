#pragma once

#include "cblas_shim/binding.hpp"
#include "cblas_shim/decoding.hpp"
#include "cblas_shim/dispatch.hpp"

namespace offblas {

// The one way through every exported routine: decode, dispatch, and else forward.

struct Entry {
  Symbol symbol;
  Routine routine;
  Precision precision;
};

template <class... Arguments>
void forward(void* routine, Arguments... arguments) {
  if constexpr ((std::is_same_v<Arguments, FortranFlag> || ...)) {
    // Fortran passes the length of each flag at the end. C callers seldom do, so ours are fresh.
    using Length = std::size_t;
    reinterpret_cast<void (*)(Arguments..., Length, Length, Length, Length)>(routine)(arguments...,
                                                                                      1, 1, 1, 1);
  } else {
    reinterpret_cast<void (*)(Arguments...)>(routine)(arguments...);
  }
}

// A first argument that is a layout.
struct CblasLayout {
  CblasFlag flag;
};

template <auto decode, class... Arguments>
Problem decode_all(Decoding& call, const ArgumentReader& read, Arguments... arguments) {
  return decode(call, read(arguments)...);
}

template <auto decode, class... Arguments>
Problem decode_all(Decoding& call, const ArgumentReader& read, CblasLayout layout,
                   Arguments... arguments) {
  call.set_layout(layout.flag);
  return decode(call, read(arguments)...);
}

template <auto decode, class... Arguments>
[[gnu::noinline]] void enter(Entry& entry, const void* caller, Arguments... arguments) {
  const Resolution& host = entry.symbol.host_for(caller);
  Decoding call(entry.precision);
  const Problem problem =
      decode_all<decode>(call, {entry.precision, host.wide_integers}, arguments...);
  if (call.invalid_argument() != nullptr) {
    // The program's xerbla may leave by longjmp, so nothing here may need undoing.
    note_invalid(entry.routine, call.invalid_argument(), host);
    if (host.routine != nullptr) forward(host.routine, arguments...);
  } else if (!dispatch(entry.routine, problem, host)) {
    const InsideHostBlas inside;
    forward(host.routine, arguments...);
  }
}

}  // namespace offblas
