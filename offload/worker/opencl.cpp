#include "offload/worker/opencl.hpp"

namespace offblas {
namespace {

thread_local std::function<void(const std::string&)> warning_listener;

}  // namespace

void set_warning_listener(std::function<void(const std::string&)> listener) {
  warning_listener = std::move(listener);
}

void note_warning(const std::string& words) {
  if (warning_listener) warning_listener(words);
}

cl_int warn_if_failed(const char* call, cl_int status) noexcept {
  try {
    if (status != CL_SUCCESS) note_warning(describe(cl::Error(status, call)));
  } catch (const std::exception&) {
    // Building the warning has run out of memory. The warning is dropped, since nothing may throw.
  }
  return status;
}

bool is_out_of_memory(const std::exception& error, const DeviceInfo& device) {
  const auto* failure = dynamic_cast<const cl::Error*>(&error);
  const cl_int status = failure != nullptr ? failure->err() : CL_SUCCESS;
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
         (status == CL_OUT_OF_RESOURCES && device.vendor.view() == "intel");
}

std::string describe(const std::exception& error) {
  std::string text = error.what();
  if (const auto* failure = dynamic_cast<const cl::Error*>(&error)) {
    text += " failed with OpenCL error " + std::to_string(failure->err());
    if (is_out_of_memory(error)) text += " (out of device memory)";
  }
  if (const auto* failure = dynamic_cast<const cl::BuildError*>(&error)) {
    for (const auto& [device, log] : failure->getBuildLog()) text += ": " + log;
  }
  return text;
}

bool has_finished(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) throw cl::Error(status, "a device command");
  if (status != CL_COMPLETE) return false;
  // OpenCL makes a command's writes visible to the host and to other queues only after a wait. The
  // command has already completed, so this wait returns at once.
  event.wait();
  return true;
}

}  // namespace offblas
