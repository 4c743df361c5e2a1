#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

#include <functional>
#include <string>

#include "tuning_db/device_info.hpp"

namespace offblas {

// A warning is a failure that the worker gets round. The report must still hear of it. Each
// thread has its own listener, as it has its own client.
void set_warning_listener(std::function<void(const std::string&)> listener);
void note_warning(const std::string& words);
cl_int noting_failure(const char* call, cl_int status) noexcept;

}  // namespace offblas

// The bindings drop the errors of these calls, and a failed release is a leak. They write ::clName.
#define OFFBLAS_NOTED(call, ...) offblas::noting_failure(#call, (call)(__VA_ARGS__))
#define clGetDeviceInfo(...) OFFBLAS_NOTED(clGetDeviceInfo, __VA_ARGS__)
#define clGetPlatformInfo(...) OFFBLAS_NOTED(clGetPlatformInfo, __VA_ARGS__)
#define clReleaseCommandQueue(object) OFFBLAS_NOTED(clReleaseCommandQueue, object)
#define clReleaseContext(object) OFFBLAS_NOTED(clReleaseContext, object)
#define clReleaseDevice(object) OFFBLAS_NOTED(clReleaseDevice, object)
#define clReleaseEvent(object) OFFBLAS_NOTED(clReleaseEvent, object)
#define clReleaseKernel(object) OFFBLAS_NOTED(clReleaseKernel, object)
#define clReleaseMemObject(object) OFFBLAS_NOTED(clReleaseMemObject, object)
#define clReleaseProgram(object) OFFBLAS_NOTED(clReleaseProgram, object)

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace offblas {

// The message, with the error code if it came from OpenCL.
std::string describe(const std::exception& error);

bool is_out_of_memory(const std::exception& error);

// During a call. Intel's drivers then say CL_OUT_OF_RESOURCES, by which NVIDIA's means a crash.
bool is_out_of_memory(const std::exception& error, const DeviceInfo& device);

// Of a command that may take several launches. With one, `first` is empty.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Events {
  cl::Event last{}, first{};
};

// Whether the command has ended. Throws if it failed.
bool has_finished(const cl::Event& event);

}  // namespace offblas
