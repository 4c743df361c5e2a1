#include "kernels/source.hpp"

namespace offblas {
namespace {

constexpr const char* kNumbers =
#include "numbers.cl.inc"
    ;

constexpr const char* kPortableMultiply =
#include "gemm/portable.cl.inc"
    ;

// Each multiply defines the order of its micro-panels, which packing then follows.
std::string multiply_source(const KernelParameters& kernel) {
  if (kernel.form == KernelForm::portable) return kPortableMultiply;
  const std::string shared =
#include "gemm/nvidia_mma.cl.inc"
#include "gemm/nvidia_stage_ring.cl.inc"
      ;
  if (kernel.cells > 1) {
    return shared +
#include "gemm/nvidia_bf16x3.cl.inc"
        ;
  }
  return shared +
#include "gemm/nvidia_fp64.cl.inc"
      ;
}

}  // namespace

std::string cell_source() {
  return std::string(kNumbers) +
#include "pack/cells.cl.inc"
      ;
}

std::string program_source(const KernelParameters& kernel) {
  const std::string common =
#include "gemm/common.cl.inc"
      ;
  const std::string pack =
#include "pack/pack.cl.inc"
      ;
  return cell_source() + common + multiply_source(kernel) + pack +
#include "gemm/reduce.cl.inc"
#include "gemm/triangle.cl.inc"
      ;
}

std::string lapack_program_source() {
  std::string source = kNumbers;
  source +=
#include "lapack/common.cl.inc"
#include "lapack/mailbox.cl.inc"
      ;
  source +=
#include "lapack/checks.cl.inc"
#include "lapack/geqrf.cl.inc"
#include "lapack/geqrf_cooperative.cl.inc"
#include "lapack/getrf.cl.inc"
#include "lapack/getrf_cooperative.cl.inc"
#include "lapack/potrf.cl.inc"
#include "lapack/reduction.cl.inc"
      ;
  return source +
#include "lapack/gebrd.cl.inc"
#include "lapack/sytrd.cl.inc"
      ;
}

}  // namespace offblas
