#pragma once

#include <cstring>

#include "cblas_shim/binding.hpp"
#include "upper_case_names.inc"

// An exported function is a stub without a signature: it leaves every argument where it is, finds
// the caller's Binding, and jumps to its entry with the binding in r11 or x16. That is the host's
// routine, or the body that follows the stub.

// Stubs lie in a section of their own, and the word before each leads to its Symbol.
extern "C" [[gnu::visibility("hidden")]] const char __start_offblas_stubs[], __stop_offblas_stubs[];

namespace offblas {

// The assembly has these as numbers.
static_assert(offsetof(Symbol, bindings) == 16 && offsetof(Binding, entry) == 0 &&
              offsetof(Binding, short_cut) == 8 && offsetof(Binding, next) == 16 &&
              offsetof(Binding, callers_begin) == 24 && offsetof(Binding, callers_size) == 32 &&
              offsetof(Binding, counter) == 40);

inline bool is_stub(const void* address) {
  return std::less_equal<>()(static_cast<const void*>(__start_offblas_stubs), address) &&
         std::less<>()(address, static_cast<const void*>(__stop_offblas_stubs));
}

inline Symbol& symbol_of(const void* stub) {
  const char* word = static_cast<const char*>(stub) - sizeof(std::int32_t);
  std::int32_t distance = 0;
  std::memcpy(&distance, word, sizeof distance);
  return *reinterpret_cast<Symbol*>(const_cast<char*>(word + distance));
}

inline const void* body_of(const void* stub) { return static_cast<const char*>(stub) + 32; }

}  // namespace offblas

// SciPy and the libraries under it have about a thousand.
#define OFFBLAS_MAX_IMPORTS 8192
#define OFFBLAS_IMPORT_BYTES 48

// clang-format off
#if defined(__x86_64__)
#define OFFBLAS_LANDING_PAD "endbr64\n"
#define OFFBLAS_FIND_BINDING(symbol)                                                       \
  "lea 0b(%rip), %r10; mov " #symbol "+16(%rip), %r11; jmp offblas_find_binding\n"
#define OFFBLAS_LEAVE_BINDING "mov offblas_binding@gottpoff(%rip), %r10; mov %r11, %fs:(%r10)\n"
#define OFFBLAS_ENTER_CXX(pointer) OFFBLAS_LEAVE_BINDING "jmp *" #pointer "(%rip)\n"
#elif defined(__aarch64__)
#define OFFBLAS_LANDING_PAD "hint 34\n"
#define OFFBLAS_FIND_BINDING(symbol)                                                       \
  "adr x17, 0b; adrp x16, " #symbol "+16; add x16, x16, :lo12:" #symbol "+16\n"            \
  "ldar x16, [x16]; b offblas_find_binding\n"
#define OFFBLAS_LEAVE_BINDING                                                              \
  "mrs x9, tpidr_el0; adrp x10, :gottprel:offblas_binding\n"                               \
  "ldr x10, [x10, :gottprel_lo12:offblas_binding]; str x16, [x9, x10]\n"
#define OFFBLAS_ENTER_CXX(pointer)                                                         \
  OFFBLAS_LEAVE_BINDING "adrp x17, " #pointer "; ldr x17, [x17, :lo12:" #pointer "]; br x17\n"
#else
#error "offblas runs on x86-64 and AArch64"
#endif

#define OFFBLAS_STUB(name, symbol, body)                                                   \
  asm(".pushsection offblas_stubs, \"ax\", %progbits\n"                                    \
      ".p2align 4; .skip 12; .long " #symbol " - .\n"                                      \
      ".globl " #name "\n.type " #name ", %function\n" #name ": 0:\n.cfi_startproc\n"      \
      OFFBLAS_LANDING_PAD OFFBLAS_FIND_BINDING(symbol) ".org 0b + 32\n" body               \
      "\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection");

// Plain names, 64-bit names, and both again as the NumPy and SciPy wheels have them.
#define CBLAS_NAMES(X, name, ...)                                                           \
  X(cblas_##name, __VA_ARGS__) X(cblas_##name##64_, __VA_ARGS__)                            \
  X(cblas_##name##_64, __VA_ARGS__)                                                         \
  X(scipy_cblas_##name, __VA_ARGS__) X(scipy_cblas_##name##64_, __VA_ARGS__)
#define FORTRAN_NAMES(X, name, ...)                                                         \
  X(name##_, __VA_ARGS__) X(name##_64_, __VA_ARGS__)                                        \
  X(scipy_##name##_, __VA_ARGS__) X(scipy_##name##_64_, __VA_ARGS__)
// MKL's headers declare the Fortran routines without the underscore, in either case.
#define MKL_NAMES(X, name, ...)                                                             \
  X(name, __VA_ARGS__) OFFBLAS_EXPAND(X, OFFBLAS_UPPER_##name, __VA_ARGS__)
#define OFFBLAS_EXPAND(X, ...) X(__VA_ARGS__)

#define OFFBLAS_SYMBOL(name, service, lapack_routines)                                      \
  extern "C" {                                                                             \
  [[gnu::used]] constinit offblas::Symbol offblas_symbol_##name{#name, offblas::Service::service, nullptr, lapack_routines}; }

// Exports `name` with a body of some assembly, and then the C++ function that follows, whatever its
// signature.
#define OFFBLAS_EXPORT_AS(name, service, ...) OFFBLAS_EXPORT_WITH(name, service, "", __VA_ARGS__)
#define OFFBLAS_EXPORT_WITH(name, service, lapack_routines, prologue, ...)                 \
  OFFBLAS_SYMBOL(name, service, lapack_routines)                                           \
  extern "C" { [[gnu::used]] constinit auto* offblas_target_##name = &__VA_ARGS__; }       \
  OFFBLAS_STUB(name, offblas_symbol_##name,                                                \
               OFFBLAS_LANDING_PAD prologue OFFBLAS_ENTER_CXX(offblas_target_##name))

// Exports `name` as the host's routine of that name.
#define OFFBLAS_FORWARD(name)                                                              \
  OFFBLAS_SYMBOL(name, forwards, "") OFFBLAS_STUB(name, offblas_symbol_##name, "")
// clang-format on
