#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

// The calls below the layer, and those that it offers.
inline cl_icd_dispatch driver, ours;

// Fills `ours`, once `driver` is known.
void install_faults();

// These wrap what `ours` has so far. `output_of` names the buffer that a kernel writes.
void install_element_fault(cl_mem (*output_of)(cl_kernel));
