#include "kernels/source.hpp"

#include <fmt/ranges.h>

namespace offblas {

// The text of every OpenCL file, as string constants that kernels/CMakeLists.txt generates.
#include "opencl_definitions.inc"

namespace {

std::string joined(std::initializer_list<std::string> files) {
  return fmt::format("{}", fmt::join(files, ""));
}

// The OpenCL source of left_position and right_position, which say where each real lies in a packed
// operand. It is empty for the bf16x3 multiply, whose own files define those functions.
std::string order_source(const KernelParameters& kernel) {
  if (kernel.cells > 1) return "";
  return kernel.form == KernelForm::matrix_unit ? opencl::pack_nvidia_fp64_order
                                                : opencl::pack_portable_order;
}

// The OpenCL source of the floating-point multiply kernel that these parameters select.
std::string multiply_source(const KernelParameters& kernel) {
  if (kernel.form == KernelForm::portable) return opencl::gemm_portable;
  if (kernel.form == KernelForm::mfma) return opencl::gemm_amd_mfma;
  const std::string nvidia = joined({opencl::gemm_nvidia_mma, opencl::gemm_nvidia_stage_ring});
  if (kernel.cells == 1) return nvidia + opencl::gemm_nvidia_fp64;
  if (!kernel.uses_wgmma())
    return nvidia + opencl::gemm_nvidia_bf16x3 + opencl::gemm_nvidia_bf16x3_mma_sync;
  return nvidia + opencl::gemm_nvidia_bf16x3 + opencl::gemm_nvidia_wgmma +
         opencl::gemm_nvidia_bf16x3_wgmma;
}

// The OpenCL source of the emulation's int8 multiply kernel, for one kind of hardware.
std::string int8_multiply_source(Int8Form form) {
  switch (form) {
    case Int8Form::mma_sync:
      return joined({opencl::emulation_nvidia, opencl::emulation_nvidia_mma_sync});
    case Int8Form::wgmma:
      return joined({opencl::emulation_nvidia, opencl::gemm_nvidia_stage_ring,
                     opencl::gemm_nvidia_wgmma, opencl::emulation_nvidia_wgmma});
    case Int8Form::rdna3:
    case Int8Form::rdna4:
      return joined({opencl::emulation_amd_wmma, opencl::emulation_by_subgroups});
    case Int8Form::intel:
      return joined({opencl::emulation_intel_dpas, opencl::emulation_by_subgroups});
    case Int8Form::portable: break;
  }
  return joined({opencl::emulation_portable, opencl::emulation_by_subgroups});
}

}  // namespace

std::string cell_source() { return joined({opencl::macros, opencl::numbers, opencl::pack_cells}); }

std::string program_source(const KernelParameters& kernel) {
  if (!kernel.computes()) return cell_source() + order_source(kernel) + opencl::pack_pack;
  return joined({cell_source(), opencl::division, order_source(kernel), opencl::gemm_common,
                 multiply_source(kernel), opencl::pack_pack, opencl::gemm_reduce,
                 opencl::gemm_triangle});
}

std::string emulation_program_source(const KernelParameters& kernel, const Int8Kernel& int8) {
  return joined({opencl::macros, order_source(kernel), moduli_source(), opencl::emulation_common,
                 int8_multiply_source(int8.form), opencl::emulation_guard,
                 opencl::emulation_residues, opencl::emulation_soft_double,
                 opencl::emulation_reconstruct});
}

std::string lapack_prelude() {
  return joined({opencl::macros, opencl::numbers, opencl::division, opencl::lapack_common});
}

}  // namespace offblas
