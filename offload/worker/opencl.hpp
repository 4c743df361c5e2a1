#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

#include <functional>
#include <memory>
#include <string>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Sets the function that receives the calling thread's warnings. A warning describes a failure that
// the worker has recovered from, but that the user should still hear of. Each thread has its own
// listener, because each thread serves its own client.
void set_warning_listener(std::function<void(const std::string&)> listener);

// Passes a warning to the calling thread's listener, if it has one.
void note_warning(const std::string& words);

// Issues a warning if the OpenCL function named `call` has returned an error. Returns `status`.
cl_int warn_if_failed(const char* call, cl_int status) noexcept;

}  // namespace offblas

// The OpenCL C++ bindings ignore errors from the functions below, although a failed release is a
// leak. These macros wrap each call that the bindings make, and turn its error into a warning. The
// bindings write `::clName(...)`, so the expansion must begin with a namespace.
#define OFFBLAS_WARN_IF_FAILED(call, ...) offblas::warn_if_failed(#call, (call)(__VA_ARGS__))
#define clGetDeviceInfo(...) OFFBLAS_WARN_IF_FAILED(clGetDeviceInfo, __VA_ARGS__)
#define clGetPlatformInfo(...) OFFBLAS_WARN_IF_FAILED(clGetPlatformInfo, __VA_ARGS__)
#define clReleaseCommandQueue(object) OFFBLAS_WARN_IF_FAILED(clReleaseCommandQueue, object)
#define clReleaseContext(object) OFFBLAS_WARN_IF_FAILED(clReleaseContext, object)
#define clReleaseDevice(object) OFFBLAS_WARN_IF_FAILED(clReleaseDevice, object)
#define clReleaseEvent(object) OFFBLAS_WARN_IF_FAILED(clReleaseEvent, object)
#define clReleaseKernel(object) OFFBLAS_WARN_IF_FAILED(clReleaseKernel, object)
#define clReleaseMemObject(object) OFFBLAS_WARN_IF_FAILED(clReleaseMemObject, object)
#define clReleaseProgram(object) OFFBLAS_WARN_IF_FAILED(clReleaseProgram, object)

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace offblas {

// Returns an exception's message, with the error code and any build log if it came from OpenCL.
std::string describe(const std::exception& error);

// Whether an exception is OpenCL's report of exhausted memory. For an error during a call, pass the
// `device`: Intel's drivers then report exhausted memory as CL_OUT_OF_RESOURCES, whereas NVIDIA's
// driver means a crash by that code.
bool is_out_of_memory(const std::exception& error, const DeviceInfo& device = {});

// The handles by which to follow a command that has been enqueued.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Enqueued {
  // The OpenCL events of the command's last and first launch. For a command with a single launch,
  // `first` is null.
  cl::Event last{}, first{};

  // For an Emulate command only: how many moduli the emulation used, or zero if it declined the
  // data. The value is read back from the device, and is valid once `last` has finished.
  std::shared_ptr<cl_int> moduli_count{};
};

// Returns, without blocking, whether the event's command has completed. Throws if it has failed.
bool has_finished(const cl::Event& event);

}  // namespace offblas
