#include "offload/worker/opencl.hpp"

namespace offblas {

std::string describe(const std::exception& error) {
  std::string text = error.what();
  if (const auto* failure = dynamic_cast<const cl::Error*>(&error)) {
    text += " failed with OpenCL error " + std::to_string(failure->err());
    if (failure->err() == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
        failure->err() == CL_OUT_OF_RESOURCES) {
      text += " (out of device memory or resources; OFFBLAS_DEVICE_MEMORY sets a cap)";
    }
  }
  if (const auto* failure = dynamic_cast<const cl::BuildError*>(&error)) {
    for (const auto& [device, log] : failure->getBuildLog()) text += ": " + log;
  }
  return text;
}

bool has_finished(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) throw cl::Error(status, "a device command");
  return status == CL_COMPLETE;
}

}  // namespace offblas
