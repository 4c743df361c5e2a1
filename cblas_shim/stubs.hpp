#pragma once

#include "cblas_shim/binding.hpp"

// Exported functions that have no signature: they leave every argument where it is, and jump.

namespace offblas {

// The assembly below walks these structures as Symbol::host_for does.
static_assert(offsetof(Symbol, bindings) == 8 && offsetof(Binding, next) == 0 &&
              offsetof(Binding, host.callers.begin) == 8 &&
              offsetof(Binding, host.callers.size) == 16 && offsetof(Binding, host.routine) == 24);

}  // namespace offblas

// clang-format off
#define OFFBLAS_FUNCTION(name, body)                                                       \
  asm(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n.p2align 4\n"     \
      #name ":\n.cfi_startproc\n" OFFBLAS_LANDING_PAD body "\n.cfi_endproc\n"              \
      ".size " #name ", . - " #name "\n.popsection");

// OFFBLAS_FIND_ROUTINE loads the pointer at `offset` in the caller's binding into r11 or x16. If
// there is none, it goes to label 2.
#if defined(__x86_64__)
#define OFFBLAS_LANDING_PAD "endbr64\n"
#define OFFBLAS_JUMP_THROUGH(pointer) "jmp *" #pointer "(%rip)"
#define OFFBLAS_FIND_ROUTINE(symbol, offset)                                               \
  "lea " #symbol "+8(%rip), %r11\n"                                                        \
  "1: mov (%r11), %r11; test %r11, %r11; jz 2f\n"                                          \
  "mov (%rsp), %r10; sub 8(%r11), %r10; cmp 16(%r11), %r10; jae 1b\n"                      \
  "mov " #offset "(%r11), %r11; test %r11, %r11; jz 2f\n"
#define OFFBLAS_JUMP_TO_HOST(symbol)                                                       \
  OFFBLAS_FIND_ROUTINE(symbol, 24) "jmp *%r11\n"                                           \
  "2: lea " #symbol "(%rip), %r11; jmp offblas_bind_and_jump"
#elif defined(__aarch64__)
#define OFFBLAS_LANDING_PAD "hint 34\n"
#define OFFBLAS_JUMP_THROUGH(pointer)                                                      \
  "adrp x16, " #pointer "; ldr x16, [x16, :lo12:" #pointer "]; br x16"
#define OFFBLAS_FIND_ROUTINE(symbol, offset)                                               \
  "adrp x9, " #symbol "; add x9, x9, :lo12:" #symbol "; add x16, x9, 8\n"                  \
  "1: ldar x16, [x16]; cbz x16, 2f\n"                                                      \
  "ldp x10, x11, [x16, 8]; sub x10, x30, x10; cmp x10, x11; b.hs 1b\n"                     \
  "ldr x16, [x16, " #offset "]; cbz x16, 2f\n"
#define OFFBLAS_JUMP_TO_HOST(symbol)                                                       \
  OFFBLAS_FIND_ROUTINE(symbol, 24) "br x16\n"                                              \
  "2: b offblas_bind_and_jump"
#else
#error "offblas runs on x86-64 and AArch64"
#endif

// Plain names, 64-bit names, and both again as the NumPy and SciPy wheels have them.
#define CBLAS_NAMES(X, name, ...)                                                           \
  X(cblas_##name, __VA_ARGS__) X(cblas_##name##64_, __VA_ARGS__)                            \
  X(cblas_##name##_64, __VA_ARGS__)                                                         \
  X(scipy_cblas_##name, __VA_ARGS__) X(scipy_cblas_##name##64_, __VA_ARGS__)
#define FORTRAN_NAMES(X, name, ...)                                                         \
  X(name##_, __VA_ARGS__) X(name##_64_, __VA_ARGS__)                                        \
  X(scipy_##name##_, __VA_ARGS__) X(scipy_##name##_64_, __VA_ARGS__)

// Exports `name` as some assembly, and then the C++ function that follows, whatever its signature.
#define OFFBLAS_EXPORT_AS(name, prologue, ...)                                             \
  extern "C" { [[gnu::used]] constinit auto* offblas_target_##name = &__VA_ARGS__; }       \
  OFFBLAS_FUNCTION(name, prologue OFFBLAS_JUMP_THROUGH(offblas_target_##name))

// Exports `name` as the host's routine of that name.
#define OFFBLAS_FORWARD(name)                                                              \
  extern "C" { [[gnu::used]] constinit offblas::Symbol offblas_symbol_##name{#name}; }     \
  OFFBLAS_FUNCTION(name, OFFBLAS_JUMP_TO_HOST(offblas_symbol_##name))
// clang-format on
