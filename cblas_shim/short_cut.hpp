#pragma once

#include "cblas_shim/entry.hpp"
#include "cblas_shim/stubs.hpp"
#include "heuristics/copy_series.hpp"
#include "heuristics/placement.hpp"

// Tells from a few raw arguments that a call is too small for any device, and jumps to the host's
// routine. It is assembly because compilers copy the stack's arguments even for a tail call, which
// takes 15 to 30 ns on some processors. The calls that such a call makes in turn are small too, so
// it need not be marked as inside the host.
//
// It reads the low 32 bits of a size, whatever its width. So a size over 2^32 may stay on the host.

namespace offblas {

static_assert(kSmallestUsefulFlops / 8 == 500'000, "a complex term takes eight flops");
static_assert(kSmallestUsefulOrder == 64, "the limit on each size of a LAPACK routine");
static_assert(kShortestSpreadCopy == 1024 && kLeastSpreadStrideBytes / 16 == 4,
              "the limits on a copy");

// Whether a routine begins with exactly so many flags and then sizes. A batch counts none, since
// its sizes do not bound its work.
template <class Decoded, class... Parameters>
constexpr bool begins_with(Decoded (*)(Decoding&, Parameters...), int flags, int sizes) {
  if (std::is_same_v<Decoded, Batch>) return flags == 0 && sizes == 0;
  return leading_flags_and_sizes<Parameters...>() == std::pair(flags, sizes);
}

}  // namespace offblas

// The steps for each processor. They leave every argument as it is, and give up by going to
// label 2.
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
.macro offblas_jump_to_routine; jmp *8(%r11); .endm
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

// A negative size is a huge one here, and the limit on each size keeps the product from wrapping.
// A square operand uses one size twice; only routines that have one have a flag for each size. Those
// with five flags and sizes are GEMM's kind, which must see a zero alpha: see decode_gemm. The
// real part's exponent stands for it.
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
)");

#define OFFBLAS_FORM_fortran "has_layout=0, by_address=1"
#define OFFBLAS_FORM_cblas_matrix "has_layout=1, by_address=0"
#define OFFBLAS_FORM_cblas_vector "has_layout=0, by_address=0"
#define OFFBLAS_ELEMENT_f32 "is_double=0, is_complex=0"
#define OFFBLAS_ELEMENT_f64 "is_double=1, is_complex=0"
#define OFFBLAS_ELEMENT_c64 "is_double=0, is_complex=1"
#define OFFBLAS_ELEMENT_c128 "is_double=1, is_complex=1"

// The assembly that a stub's body begins with. Other calls run on past its end.
#define OFFBLAS_SHORT_CUT(p, form, flags, sizes)                                           \
  ".if " #sizes "\n"                                                                       \
  "offblas_jump_if_small " #flags ", " #sizes ", " OFFBLAS_FORM_##form ", "                \
  OFFBLAS_ELEMENT_##p "\n.endif\n2: "
#define OFFBLAS_LAPACK_SHORT_CUT(form, flags, sizes)                                       \
  "offblas_jump_if_each_is_small " #flags ", " #sizes ", " OFFBLAS_FORM_##form "\n2: "
#define OFFBLAS_COPY_SHORT_CUT(form) "offblas_jump_unless_long_and_strided " OFFBLAS_FORM_##form "\n2: "
// clang-format on
