#pragma once

#include <stdexcept>
#include <string>

namespace offblas {

// Why a call on the device did not finish. `busy` is not counted against the device: it means that
// other programs hold the device memory that the call needs.
enum class FaultKind { failure, out_of_memory, wrong_result, busy };

// The start of the error message for a device that missed its deadline. The tuner's journal stores
// failures as text, and recognises a stall by these words.
inline constexpr const char* kStalledMessage = "the device made no progress";

// Thrown when the worker (the process that runs the OpenCL driver) died, stalled, could not start
// or computed a wrong result. The message names the cause.
struct DeviceFault : std::runtime_error {
  explicit DeviceFault(const std::string& cause, FaultKind fault_kind = FaultKind::failure)
      : std::runtime_error(cause), kind(fault_kind) {}

  FaultKind kind;
};

// The exception for a result from the device whose error is beyond what rounding can explain.
inline DeviceFault failed_check() {
  return DeviceFault("a result failed its check", FaultKind::wrong_result);
}

// Classifies any exception. One that is not a DeviceFault counts as a plain failure.
inline FaultKind kind_of(const std::exception& error) {
  const auto* fault = dynamic_cast<const DeviceFault*>(&error);
  return fault != nullptr ? fault->kind : FaultKind::failure;
}

// Thrown when the machine lacks the OpenCL loader, a driver or the requested device. Unlike a
// DeviceFault, this exception does not mean that anything has failed.
struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace offblas
