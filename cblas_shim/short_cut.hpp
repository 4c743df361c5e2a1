#pragma once

#include "cblas_shim/entry.hpp"
#include "cblas_shim/stubs.hpp"
#include "heuristics/copy_series.hpp"
#include "heuristics/placement.hpp"

// The fast path ("short cut") for small calls: a few instructions read the raw size arguments and,
// if the call is too small for any GPU, jump straight to the host's routine. It is assembly because
// compilers copy stack arguments even for a tail call, which takes 15 to 30 ns on some processors.
// Any BLAS calls that the host's routine makes in turn are small too, so the thread need not be
// marked as being inside the host BLAS.
//
// Only the low 32 bits of each size are read, whatever the integer width. A call with a size over
// 2^32 may therefore be taken for small and stay on the host.

namespace offblas {

// The assembly below has these thresholds as literal numbers, which must change along with them.
static_assert(kSmallestUsefulFlops / 8 == 500'000, "a complex term takes eight flops");
static_assert(kSmallestUsefulOrder == 64, "the limit on each size of a LAPACK routine");
static_assert(kShortestSpreadCopy == 1024 && kLeastSpreadStrideBytes / 16 == 4,
              "the limits on a copy");

// OpenBLAS uses one thread for a dot or an axpy of up to this length.
inline constexpr Index kLongestUnsharedVector = 10'000;
static_assert(kLongestUnsharedVector + 1 == 10'001, "the limit in offblas_jump_unless_long");

// Checks an entry of routine_list.hpp: whether the decoder's parameters start with exactly `flags`
// flag arguments and then `sizes` size arguments. A batched routine must list zero of each, which
// turns its fast path off, because its matrix sizes do not bound its total work.
template <class Decoded, class... Parameters>
constexpr bool begins_with(Decoded (*)(Decoding&, Parameters...), int flags, int sizes) {
  if (std::is_same_v<Decoded, Batch>) return flags == 0 && sizes == 0;
  return leading_flags_and_sizes<Parameters...>() == std::pair(flags, sizes);
}

}  // namespace offblas

// The building blocks of the fast path, for x86-64 and for AArch64. They use only scratch
// registers, so all arguments stay intact. The size just loaded is in rax (x9), the running product
// of sizes in r10 (x10), and the call's Binding in r11 (x16). A failed test jumps to label 2, the
// full C++ path. Another thread may clear Binding::short_cut at any time, so the jump to it must
// use the very value that was tested.
// clang-format off
#if defined(__x86_64__)
asm(R"(
.macro offblas_load_argument position
  .set .Lposition, 0
  .irp place, %rdi, %rsi, %rdx, %rcx, %r8, %r9, 8(%rsp)
    .if .Lposition == (\position); mov \place, %rax; .endif
    .set .Lposition, .Lposition + 1
  .endr
.endm
.macro offblas_load_size position
  offblas_load_argument \position
  .if .Lby_address; mov (%rax), %eax; .else; mov %eax, %eax; .endif
.endm
.macro offblas_begin_product; mov $1, %r10d; .endm
.macro offblas_multiply_by_size; imul %rax, %r10; .endm
.macro offblas_square_product; imul %r10, %r10; .endm
.macro offblas_limit_size otherwise=2f; cmp $.Llimit, %rax; jae \otherwise; .endm
.macro offblas_limit_product; cmp $.Llimit, %r10; jae 2f; .endm
.macro offblas_limit_product_times_size; imul %r10, %rax; offblas_limit_size; .endm
.macro offblas_refuse_zero position
  .if .Lby_address | .Lis_complex
    offblas_load_argument \position
    testl $.Lexponent_bits, 4 * .Lis_double(%rax)
  .else
    movq %xmm0, %rax
    .if .Lis_double; shr $32, %rax; .endif
    test $.Lexponent_bits, %eax
  .endif
  jz 2f
.endm
.macro offblas_require_routine; cmpq $0, 8(%r11); je 2f; .endm
.macro offblas_jump_to_routine; mov 8(%r11), %rax; test %rax, %rax; jz 2f; jmp *%rax; .endm
)");
#else
asm(R"(
.macro offblas_load_argument position
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    .if \n == (\position); mov x9, x\n; .endif
  .endr
.endm
.macro offblas_load_size position
  offblas_load_argument \position
  .if .Lby_address; ldr w9, [x9]; .else; mov w9, w9; .endif
.endm
.macro offblas_begin_product
  mov x10, 1; mov x11, .Llimit & 0xffff; movk x11, .Llimit >> 16, lsl 16
.endm
.macro offblas_multiply_by_size; mul x10, x10, x9; .endm
.macro offblas_square_product; mul x10, x10, x10; .endm
.macro offblas_limit_size otherwise=2f; cmp x9, x11; b.hs \otherwise; .endm
.macro offblas_limit_product; cmp x10, x11; b.hs 2f; .endm
.macro offblas_limit_product_times_size; mul x9, x9, x10; offblas_limit_size; .endm
.macro offblas_refuse_zero position
  .if .Lby_address | .Lis_complex
    offblas_load_argument \position
    ldr w9, [x9, 4 * .Lis_double]
  .else
    fmov x9, d0
    .if .Lis_double; lsr x9, x9, 32; .endif
  .endif
  tst w9, .Lexponent_bits; b.eq 2f
.endm
.macro offblas_require_routine; ldr x17, [x16, 8]; cbz x17, 2f; .endm
.macro offblas_jump_to_routine; br x17; .endm
)");
#endif

// The four fast paths. Sizes are compared as unsigned, so a negative one counts as huge and takes
// the full path, and limiting each size keeps their product from overflowing.
//
// - offblas_jump_if_small (BLAS) limits the number of multiply-adds. A routine with at least as
//   many flags as sizes has a square operand (symm, trsm), so one size enters its product twice. A
//   routine with five flags and sizes in all (gemm, gemmt) takes the full path if alpha may be
//   zero, judged by the exponent bits of its real part, since A and B must then not be read. It
//   leaves a bound on the multiply-adds in r10 (x10), for offblas_to_counter. With a square operand
//   that is the square of the sizes' product, whichever size is the operand's order.
// - offblas_jump_if_each_is_small (LAPACK) limits each size separately.
// - offblas_jump_unless_long_and_strided (?copy) jumps if n is small or both increments are.
// - offblas_jump_unless_long (serial_shares.hpp) jumps if OpenBLAS would use one thread.
asm(R"(
.macro offblas_jump_if_small flags, sizes, has_layout, by_address, is_double, is_complex
  .set .Llimit, 500000
  .set .Lby_address, \by_address; .set .Lis_double, \is_double; .set .Lis_complex, \is_complex
  .if \is_double; .set .Lexponent_bits, 0x7ff00000; .else; .set .Lexponent_bits, 0x7f800000; .endif
  offblas_require_routine
  offblas_begin_product
  .irp size, 0, 1, 2
    .if \size < \sizes
      offblas_load_size \has_layout+\flags+\size
      offblas_limit_size
      offblas_multiply_by_size
    .endif
  .endr
  .if \flags < \sizes
    offblas_limit_product
  .else
    .irp size, 0, 1
      .if \size < \sizes
        offblas_load_size \has_layout+\flags+\size
        offblas_limit_product_times_size
      .endif
    .endr
    offblas_square_product
  .endif
  .if (\flags + \sizes) == 5; offblas_refuse_zero \has_layout+5; .endif
  offblas_jump_to_routine
.endm
.macro offblas_jump_if_each_is_small flags, sizes, has_layout, by_address
  .set .Llimit, 64; .set .Lby_address, \by_address
  offblas_require_routine
  offblas_begin_product
  .irp size, 0, 1, 2
    .if \size < \sizes; offblas_load_size \has_layout+\flags+\size; offblas_limit_size; .endif
  .endr
  offblas_jump_to_routine
.endm
.macro offblas_jump_unless_long_and_strided has_layout, by_address
  .set .Lby_address, \by_address
  offblas_require_routine
  .set .Llimit, 1024; offblas_begin_product
  offblas_load_size 0; offblas_limit_size 3f
  offblas_jump_to_routine
3: .set .Llimit, 4; offblas_begin_product
  offblas_load_size 2; offblas_limit_size
  offblas_load_size 4; offblas_limit_size
  offblas_jump_to_routine
.endm
.macro offblas_jump_unless_long by_address
  .set .Llimit, 10001; .set .Lby_address, \by_address
  offblas_require_routine
  offblas_begin_product
  offblas_load_size 0; offblas_limit_size
  offblas_jump_to_routine
.endm
)");

// The assembler macros' arguments for each calling convention and each element type.
#define OFFBLAS_FORM_fortran "has_layout=0, by_address=1"
#define OFFBLAS_FORM_cblas_matrix "has_layout=1, by_address=0"
#define OFFBLAS_FORM_cblas_vector "has_layout=0, by_address=0"
#define OFFBLAS_ELEMENT_f32 "is_double=0, is_complex=0"
#define OFFBLAS_ELEMENT_f64 "is_double=1, is_complex=0"
#define OFFBLAS_ELEMENT_c64 "is_double=0, is_complex=1"
#define OFFBLAS_ELEMENT_c128 "is_double=1, is_complex=1"

// The fast path for small calls, as assembly text to put in front of an exported routine's C++
// entry point. A call that is not small falls through at label 2.
#define OFFBLAS_SHORT_CUT(p, form, flags, sizes)                                           \
  ".if " #sizes "\n"                                                                       \
  "offblas_jump_if_small " #flags ", " #sizes ", " OFFBLAS_FORM_##form ", "                \
  OFFBLAS_ELEMENT_##p "\n.endif\n2: "
#define OFFBLAS_LAPACK_SHORT_CUT(form, flags, sizes)                                       \
  "offblas_jump_if_each_is_small " #flags ", " #sizes ", " OFFBLAS_FORM_##form "\n2: "
#define OFFBLAS_COPY_SHORT_CUT(form) "offblas_jump_unless_long_and_strided " OFFBLAS_FORM_##form "\n2: "
// clang-format on
