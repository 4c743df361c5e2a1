#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <array>
#include <string>

// The calls below the layer, and those that it offers.
inline cl_icd_dispatch driver, ours;

inline std::string name_of(cl_kernel kernel) {
  std::array<char, 32> name{};
  driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  return name.data();
}

// Fills `ours`, once `driver` is known.
void install_faults();

// These wrap what `ours` has so far. `output_of` names the buffer that a kernel writes.
void install_element_fault(cl_mem (*output_of)(cl_kernel));
