#pragma once

#include <cstring>

#include "cblas_shim/binding.hpp"
#include "upper_case_names.inc"

// Every exported BLAS or LAPACK function is a "stub": a few assembly instructions that work for any
// signature, because they leave all arguments in place. A stub finds the Binding for its caller,
// puts that in r11 (x16 on AArch64), and jumps to Binding::entry. The entry is either the host
// BLAS's routine or the stub's "body", which is offblas's own code for the name and follows the
// stub.

// The linker defines these bounds of the ELF section that holds all exported entry points (stubs).
extern "C" [[gnu::visibility("hidden")]] const char __start_offblas_stubs[], __stop_offblas_stubs[];

// Assembly in stubs.cpp that stores the call's binding in offblas_binding and jumps to its counter.
// A call that is brief, or nested in another, jumps to the host's routine instead. The second entry
// is for a vector routine whose first argument is its length.
extern "C" [[gnu::visibility("hidden")]] const char offblas_to_counter[],
    offblas_to_counter_with_length[];

namespace offblas {

// The assembly hard-codes these byte offsets, so the fields must not move.
static_assert(offsetof(Symbol, bindings) == 16 && offsetof(Binding, entry) == 0 &&
              offsetof(Binding, short_cut) == 8 && offsetof(Binding, next) == 16 &&
              offsetof(Binding, callers_begin) == 24 && offsetof(Binding, callers_size) == 32 &&
              offsetof(Binding, counter) == 40 &&
              offsetof(Binding, signature) + offsetof(CountedSignature, routine) == 48 &&
              offsetof(Binding, signature) + offsetof(CountedSignature, by_address) == 52 &&
              offsetof(Binding, brief_terms) == 56 &&
              offsetof(Binding, host) + offsetof(Resolution, routine) == 64);

// Whether `address` lies in one of the entry points that this copy of offblas exports.
inline bool is_stub(const void* address) {
  return std::less_equal<>()(static_cast<const void*>(__start_offblas_stubs), address) &&
         std::less<>()(address, static_cast<const void*>(__stop_offblas_stubs));
}

// Returns the Symbol that describes an exported entry point. The four bytes before each stub hold
// the distance from themselves to its Symbol.
inline Symbol& symbol_of(const void* stub) {
  const char* word = static_cast<const char*>(stub) - sizeof(std::int32_t);
  std::int32_t distance = 0;
  std::memcpy(&distance, word, sizeof distance);
  return *reinterpret_cast<Symbol*>(const_cast<char*>(word + distance));
}

// Returns the address of offblas's own code for an exported name, which starts 32 bytes into its
// stub.
inline const void* body_of(const void* stub) { return static_cast<const char*>(stub) + 32; }

}  // namespace offblas

// The number of trampolines, each of which serves one BLAS or LAPACK import of one shared object.
// SciPy and the libraries under it need about a thousand.
#define OFFBLAS_MAX_IMPORTS 8192
// The size of struct Import in imports.cpp, for the assembly that indexes an array of them.
#define OFFBLAS_IMPORT_BYTES 48

// clang-format off
// Assembly fragments for each architecture:
// - OFFBLAS_LANDING_PAD marks a valid target of an indirect jump (Intel CET, Arm BTI).
// - OFFBLAS_FIND_BINDING jumps to the search for the caller's Binding.
// - OFFBLAS_LEAVE_BINDING stores that Binding in the thread-local offblas_binding.
// - OFFBLAS_ENTER_CXX stores the Binding and jumps to a C++ entry point.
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

// Emits the exported function `name`: the offset of its Symbol, the code that finds the caller's
// Binding, and 32 bytes after the entry point the assembly text `body`.
#define OFFBLAS_STUB(name, symbol, body)                                                   \
  asm(".pushsection offblas_stubs, \"ax\", %progbits\n"                                    \
      ".p2align 4; .skip 12; .long " #symbol " - .\n"                                      \
      ".globl " #name "\n.type " #name ", %function\n" #name ": 0:\n.cfi_startproc\n"      \
      OFFBLAS_LANDING_PAD OFFBLAS_FIND_BINDING(symbol) ".org 0b + 32\n" body               \
      "\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection");

// These macros apply X to every spelling of a routine's name: the plain one, those of builds with
// 64-bit integers, and both again with the scipy_ prefix of the OpenBLAS in NumPy's and SciPy's
// wheels.
#define CBLAS_NAMES(X, name, ...)                                                           \
  X(cblas_##name, __VA_ARGS__) X(cblas_##name##64_, __VA_ARGS__)                            \
  X(cblas_##name##_64, __VA_ARGS__)                                                         \
  X(scipy_cblas_##name, __VA_ARGS__) X(scipy_cblas_##name##64_, __VA_ARGS__)
#define FORTRAN_NAMES(X, name, ...)                                                         \
  X(name##_, __VA_ARGS__) X(name##_64_, __VA_ARGS__)                                        \
  X(scipy_##name##_, __VA_ARGS__) X(scipy_##name##_64_, __VA_ARGS__)
// MKL's headers declare the Fortran routines without the trailing underscore, in both lower and
// upper case (dgemm and DGEMM).
#define MKL_NAMES(X, name, ...)                                                             \
  X(name, __VA_ARGS__) OFFBLAS_EXPAND(X, OFFBLAS_UPPER_##name, __VA_ARGS__)
#define OFFBLAS_EXPAND(X, ...) X(__VA_ARGS__)

// Defines the Symbol, which holds the run-time data of one exported name.
#define OFFBLAS_SYMBOL(name, service, lapack_routines)                                      \
  extern "C" {                                                                             \
  [[gnu::used]] constinit offblas::Symbol offblas_symbol_##name{#name, offblas::Service::service, nullptr, lapack_routines}; }

// Exports `name`. Its body runs the assembly text `prologue` (the fast path for small calls), and
// then jumps to the C++ function given as the last argument, whatever that function's signature.
#define OFFBLAS_EXPORT_AS(name, service, ...) OFFBLAS_EXPORT_WITH(name, service, "", __VA_ARGS__)
#define OFFBLAS_EXPORT_WITH(name, service, lapack_routines, prologue, ...)                 \
  OFFBLAS_SYMBOL(name, service, lapack_routines)                                           \
  extern "C" { [[gnu::used]] constinit auto* offblas_target_##name = &__VA_ARGS__; }       \
  OFFBLAS_STUB(name, offblas_symbol_##name,                                                \
               OFFBLAS_LANDING_PAD prologue OFFBLAS_ENTER_CXX(offblas_target_##name))

// Exports `name` as a plain jump to the host library's routine of the same name.
#define OFFBLAS_FORWARD(name)                                                              \
  OFFBLAS_SYMBOL(name, forwards, "") OFFBLAS_STUB(name, offblas_symbol_##name, "")
// clang-format on
