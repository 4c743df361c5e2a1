#include "cblas_shim/stubs.hpp"

#include "cblas_shim/dispatch.hpp"

namespace offblas {
namespace {

// Zero in every register that can carry a result, as far as C++ can say so.
Scalar nothing() { return 0; }

}  // namespace

extern "C" [[gnu::used]] void* offblas_host_routine(Symbol* symbol, const void* caller) noexcept {
  if (void* routine = symbol->host_for(caller).routine) return routine;
  warn_of_lost_call(
      symbol->name,
      "no host BLAS has it; install OpenBLAS (libopenblas0) or set OFFBLAS_HOST_BLAS");
  return reinterpret_cast<void*>(&nothing);
}

}  // namespace offblas

// A stub's first call from each caller: saves the argument registers around the search.
asm(".hidden offblas_bind_and_jump");
// clang-format off
#if defined(__x86_64__)
OFFBLAS_FUNCTION(offblas_bind_and_jump, R"(
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 16 * \n(%rsp)
  .endr
  mov %rdi, 128(%rsp); mov %rsi, 136(%rsp); mov %rdx, 144(%rsp); mov %rcx, 152(%rsp)
  mov %r8, 160(%rsp); mov %r9, 168(%rsp); mov %rax, 176(%rsp)
  mov %r11, %rdi; mov 184(%rsp), %rsi
  call offblas_host_routine
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \n(%rsp), %xmm\n
  .endr
  mov 128(%rsp), %rdi; mov 136(%rsp), %rsi; mov 144(%rsp), %rdx; mov 152(%rsp), %rcx
  mov 160(%rsp), %r8; mov 168(%rsp), %r9; mov 176(%rsp), %rax
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11)")
#else
OFFBLAS_FUNCTION(offblas_bind_and_jump, R"(
  stp x8, x30, [sp, -144]!
  .cfi_adjust_cfa_offset 144
  .cfi_rel_offset x30, 8
  stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]
  stp d0, d1, [sp, 80]; stp d2, d3, [sp, 96]; stp d4, d5, [sp, 112]; stp d6, d7, [sp, 128]
  mov x0, x9; mov x1, x30
  bl offblas_host_routine
  mov x16, x0
  ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]
  ldp d0, d1, [sp, 80]; ldp d2, d3, [sp, 96]; ldp d4, d5, [sp, 112]; ldp d6, d7, [sp, 128]
  ldp x8, x30, [sp], 144
  .cfi_adjust_cfa_offset -144
  .cfi_restore x30
  br x16)")
#endif
// clang-format on
