#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <string>

namespace offblas {

// The message, with the error code if it came from OpenCL.
std::string describe(const std::exception& error);

bool is_out_of_memory(const std::exception& error);

// Whether the command has ended. Throws if it failed.
bool has_finished(const cl::Event& event);

}  // namespace offblas
