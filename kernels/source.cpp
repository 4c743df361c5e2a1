#include "kernels/source.hpp"

#include "kernels/emulation/moduli.hpp"

namespace offblas {
namespace {

constexpr const char* kMacros =
#include "macros.cl.inc"
    ;
constexpr const char* kNumbers =
#include "numbers.cl.inc"
    ;
constexpr const char* kDivision =
#include "division.cl.inc"
    ;
constexpr const char* kStageRing =
#include "gemm/nvidia_stage_ring.cl.inc"
    ;

constexpr const char* kWgmma =
#include "gemm/nvidia_wgmma.cl.inc"
    ;

// Where each real lies in a micro-panel. The multiply in bf16x3 has an order of its own.
std::string order_source(const KernelParameters& kernel) {
  if (kernel.cells > 1) return "";
  if (kernel.form == KernelForm::matrix_unit) {
    return
#include "pack/nvidia_fp64_order.cl.inc"
        ;
  }
  return
#include "pack/portable_order.cl.inc"
      ;
}

std::string multiply_source(const KernelParameters& kernel) {
  if (kernel.form == KernelForm::portable) {
    return
#include "gemm/portable.cl.inc"
        ;
  }
  if (kernel.form == KernelForm::mfma) {
    return
#include "gemm/amd_mfma.cl.inc"
        ;
  }
  std::string shared =
#include "gemm/nvidia_mma.cl.inc"
      ;
  shared += kStageRing;
  if (kernel.cells == 1) {
    return shared +
#include "gemm/nvidia_fp64.cl.inc"
        ;
  }
  shared +=
#include "gemm/nvidia_bf16x3.cl.inc"
      ;
  if (kernel.uses_wgmma()) {
    return shared + kWgmma +
#include "gemm/nvidia_bf16x3_wgmma.cl.inc"
        ;
  }
  return shared +
#include "gemm/nvidia_bf16x3_mma_sync.cl.inc"
      ;
}

std::string int8_multiply_source(Int8Form form) {
  const std::string nvidia =
#include "emulation/nvidia.cl.inc"
      ;
  const std::string by_subgroups =
#include "emulation/by_subgroups.cl.inc"
      ;
  switch (form) {
    case Int8Form::mma_sync:
      return nvidia +
#include "emulation/nvidia_mma_sync.cl.inc"
          ;
    case Int8Form::wgmma:
      return nvidia + kStageRing + kWgmma +
#include "emulation/nvidia_wgmma.cl.inc"
          ;
    case Int8Form::rdna3:
    case Int8Form::rdna4:
      return
#include "emulation/amd_wmma.cl.inc"
          +by_subgroups;
    case Int8Form::intel:
      return
#include "emulation/intel_dpas.cl.inc"
          +by_subgroups;
    case Int8Form::portable: break;
  }
  return
#include "emulation/portable.cl.inc"
      +by_subgroups;
}

}  // namespace

std::string cell_source() {
  return std::string(kMacros) + kNumbers +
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
  if (!kernel.computes()) return cell_source() + order_source(kernel) + pack;
  return cell_source() + kDivision + order_source(kernel) + common + multiply_source(kernel) +
         pack +
#include "gemm/reduce.cl.inc"
#include "gemm/triangle.cl.inc"
      ;
}

std::string emulation_program_source(const KernelParameters& kernel, const Int8Kernel& int8) {
  std::string source = std::string(kMacros) + order_source(kernel) + moduli_source();
  source +=
#include "emulation/common.cl.inc"
      ;
  source += int8_multiply_source(int8.form);
  source +=
#include "emulation/guard.cl.inc"
#include "emulation/residues.cl.inc"
#include "emulation/soft_double.cl.inc"
      ;
  return source +
#include "emulation/reconstruct.cl.inc"
      ;
}

std::string lapack_program_source() {
  std::string source = std::string(kMacros) + kNumbers + kDivision;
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
