// The assembly that all exported entry points (stubs) share, for x86-64 and AArch64.

#include "cblas_shim/stubs.hpp"

#include "cblas_shim/brief_calls.hpp"

#define TEXT_OF(number) #number
#define NUMBER(macro) TEXT_OF(macro)

// Registers are named for x86-64, with those of AArch64 in brackets.
//
// offblas_find_binding searches a symbol's list of Bindings, whose head is in r11 (x16), for one
// that covers the return address, and jumps to its entry. The stub's own address is in r10 (x17).
//
// offblas_trampolines has 16 bytes of code for each Import (see imports.cpp), which load that
// Import's Binding and jump to its entry.
//
// offblas_to_counter is where small calls and vector routines jump while reporting is on, and
// so do long calls that have a stand-in (see serial_shares.hpp). It goes on to Binding::counter,
// except in two cases, in which it jumps straight to the host's routine:
// - The call is nested in another, and so is not counted. R's lm makes thousands of such calls,
//   each so short that a detour would add a quarter to its time.
// - The call is brief (see brief_calls.hpp), and the assembly has counted it. It is brief if r10
//   (x10), a bound on its multiply-adds, is between 1 and Binding::brief_terms. Where r10 holds no
//   such bound, as for LAPACK, brief_terms is zero. A brief call is timed after all if its count,
//   multiplied by 2^32 over the golden ratio, comes out near zero in 32 bits. Those samples are
//   evenly spread, but never fall in step with a repeating pattern of calls.
//
// offblas_to_counter_with_length first loads a vector routine's length into r10 (x10).
//
// bind_and_jump runs when no Binding matches, and at a trampoline's first call. It saves the
// argument registers, calls a C++ function that returns the Binding, restores them, and jumps to
// its entry.

// offblas_to_counter tests the depths of both of these contexts with one load of eight bytes.
static_assert(static_cast<int>(offblas::CallContext::host_blas) == 0 &&
              static_cast<int>(offblas::CallContext::counted_call) == 1 &&
              sizeof(offblas::context_depths[0]) == 4);

static_assert(offsetof(offblas::BriefCalls, counts) == 0 &&
              offsetof(offblas::BriefCalls, is_sample) == 8);

// clang-format off
#if defined(__x86_64__)
asm(R"(
.pushsection .text
.globl offblas_find_binding, offblas_trampolines, offblas_first_call, offblas_to_counter
.hidden offblas_find_binding, offblas_trampolines, offblas_first_call, offblas_to_counter
.globl offblas_to_counter_with_length; .hidden offblas_to_counter_with_length
.set .Lroutine_index, 48; .set .Lis_by_address, 52; .set .Lbrief_terms, 56; .set .Lhost_routine, 64
.set .Lsampled_below, 1 << (32 - )" NUMBER(OFFBLAS_BRIEF_SAMPLING_BITS) R"()
.macro bind_and_jump function, argument
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 16 * \n(%rsp)
  .endr
  mov %rdi, 128(%rsp); mov %rsi, 136(%rsp); mov %rdx, 144(%rsp); mov %rcx, 152(%rsp)
  mov %r8, 160(%rsp); mov %r9, 168(%rsp)
  mov \argument, %rdi; mov 184(%rsp), %rsi
  call \function
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \n(%rsp), %xmm\n
  .endr
  mov 128(%rsp), %rdi; mov 136(%rsp), %rsi; mov 144(%rsp), %rdx; mov 152(%rsp), %rcx
  mov 160(%rsp), %r8; mov 168(%rsp), %r9
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  mov $8, %eax
  jmp *(%r11)
.endm

.p2align 5
.cfi_startproc
1: mov 16(%r11), %r11
offblas_find_binding:
  test %r11, %r11; jz 2f
  mov (%rsp), %rax; sub 24(%r11), %rax; cmp 32(%r11), %rax; jae 1b
  mov $8, %eax  # What a variadic routine, such as cblas_xerbla, takes for its count of reals.
  jmp *(%r11)
2: bind_and_jump offblas_bind_caller, %r10
offblas_first_call:
  endbr64
  bind_and_jump offblas_bind_import, %r11
.p2align 6
offblas_to_counter_with_length:
  endbr64
  mov %edi, %r10d; cmpb $0, .Lis_by_address(%r11); je offblas_to_counter
  mov (%rdi), %r10d
offblas_to_counter:
  endbr64
  mov offblas_context_depths@gottpoff(%rip), %rax; cmpq $0, %fs:(%rax); jne .Lnested
  dec %r10; cmp .Lbrief_terms(%r11), %r10; jae .Lto_counter
  mov offblas_brief_calls@gottpoff(%rip), %r10; mov %fs:(%r10), %r10
  test %r10, %r10; jz .Lto_counter
  movzwl .Lroutine_index(%r11), %eax; lea (%r10, %rax, 8), %r10
  imul $0x9e3779b9 - (1 << 32), (%r10), %eax; incq (%r10)
  cmp $.Lsampled_below, %eax; mov $1, %al; jb .Lnote_if_sample
  jmp *.Lhost_routine(%r11)
.Lnested:
  )" OFFBLAS_LEAVE_BINDING R"(
  jmp *.Lhost_routine(%r11)
.Lto_counter:
  xor %eax, %eax
.Lnote_if_sample:
  mov offblas_brief_calls@gottpoff(%rip), %r10; mov %al, %fs:8(%r10)
  )" OFFBLAS_LEAVE_BINDING R"(
  jmp *40(%r11)
.p2align 4
offblas_trampolines:
  .set .Limport, 0
  .rept )" NUMBER(OFFBLAS_MAX_IMPORTS) R"(
  endbr64; mov offblas_imports + .Limport(%rip), %r11; jmp *(%r11); .p2align 4
  .set .Limport, .Limport + )" NUMBER(OFFBLAS_IMPORT_BYTES) R"(
  .endr
.cfi_endproc
.popsection
)");
#else
asm(R"(
.pushsection .text
.globl offblas_find_binding, offblas_trampolines, offblas_first_call, offblas_to_counter
.hidden offblas_find_binding, offblas_trampolines, offblas_first_call, offblas_to_counter
.globl offblas_to_counter_with_length; .hidden offblas_to_counter_with_length
.set .Lroutine_index, 48; .set .Lis_by_address, 52; .set .Lbrief_terms, 56; .set .Lhost_routine, 64
.set .Lsampled_below, 1 << (32 - )" NUMBER(OFFBLAS_BRIEF_SAMPLING_BITS) R"()
.macro bind_and_jump function, argument
  stp x8, x30, [sp, -144]!
  .cfi_adjust_cfa_offset 144
  .cfi_rel_offset x30, 8
  stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]
  stp d0, d1, [sp, 80]; stp d2, d3, [sp, 96]; stp d4, d5, [sp, 112]; stp d6, d7, [sp, 128]
  mov x0, \argument; mov x1, x30
  bl \function
  mov x16, x0
  ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]
  ldp d0, d1, [sp, 80]; ldp d2, d3, [sp, 96]; ldp d4, d5, [sp, 112]; ldp d6, d7, [sp, 128]
  ldp x8, x30, [sp], 144
  .cfi_adjust_cfa_offset -144
  .cfi_restore x30
  ldr x17, [x16]; br x17
.endm

.p2align 5
.cfi_startproc
1: ldr x16, [x16, 16]
offblas_find_binding:
  cbz x16, 2f
  ldp x9, x10, [x16, 24]; sub x9, x30, x9; cmp x9, x10; b.hs 1b
  ldr x17, [x16]; br x17
2: bind_and_jump offblas_bind_caller, x17
offblas_first_call:
  hint 34
  bind_and_jump offblas_bind_import, x16
offblas_to_counter_with_length:
  hint 34
  mov w10, w0; ldrb w9, [x16, .Lis_by_address]; cbz w9, offblas_to_counter
  ldr w10, [x0]
offblas_to_counter:
  hint 34
  mrs x11, tpidr_el0; adrp x9, :gottprel:offblas_context_depths
  ldr x9, [x9, :gottprel_lo12:offblas_context_depths]; ldr x9, [x11, x9]; cbnz x9, .Lnested
  adrp x9, :gottprel:offblas_brief_calls; ldr x9, [x9, :gottprel_lo12:offblas_brief_calls]
  add x11, x11, x9
  ldr x9, [x16, .Lbrief_terms]; sub x10, x10, 1; cmp x10, x9; b.hs .Lto_counter
  ldr x10, [x11]; cbz x10, .Lto_counter
  ldrh w9, [x16, .Lroutine_index]; add x10, x10, x9, lsl 3
  ldr x9, [x10]; add x17, x9, 1; str x17, [x10]
  mov w10, 0x79b9; movk w10, 0x9e37, lsl 16; mul w9, w9, w10
  mov w10, .Lsampled_below; cmp w9, w10; mov w9, 1; b.lo .Lnote_if_sample
  ldr x17, [x16, .Lhost_routine]; br x17
.Lnested:
  )" OFFBLAS_LEAVE_BINDING R"(
  ldr x17, [x16, .Lhost_routine]; br x17
.Lto_counter:
  mov w9, 0
.Lnote_if_sample:
  strb w9, [x11, 8]
  )" OFFBLAS_LEAVE_BINDING R"(
  ldr x17, [x16, 40]; br x17
3: ldar x16, [x16]; ldr x17, [x16]; br x17
.p2align 4
offblas_trampolines:
  .set .Limport, 0
  .rept )" NUMBER(OFFBLAS_MAX_IMPORTS) R"(
  hint 34; adrp x16, offblas_imports + .Limport; add x16, x16, :lo12:offblas_imports + .Limport; b 3b
  .set .Limport, .Limport + )" NUMBER(OFFBLAS_IMPORT_BYTES) R"(
  .endr
.cfi_endproc
.popsection
)");
#endif
// clang-format on
