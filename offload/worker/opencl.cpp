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

cl_int noting_failure(const char* call, cl_int status) noexcept {
  try {
    if (status != CL_SUCCESS) note_warning(describe(cl::Error(status, call)));
  } catch (const std::exception&) {
    // Out of memory: only the message is lost.
  }
  return status;
}

bool is_out_of_memory(const std::exception& error) {
  const auto* failure = dynamic_cast<const cl::Error*>(&error);
  return failure != nullptr && (failure->err() == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                                failure->err() == CL_OUT_OF_HOST_MEMORY);
}

bool is_out_of_memory(const std::exception& error, const DeviceInfo& device) {
  const auto* failure = dynamic_cast<const cl::Error*>(&error);
  return is_out_of_memory(error) || (failure != nullptr && failure->err() == CL_OUT_OF_RESOURCES &&
                                     device.vendor.view() == "intel");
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
  // Only a wait makes its writes visible to the host and to other queues. This one returns at once.
  event.wait();
  return true;
}

}  // namespace offblas
