#pragma once

#include <stdexcept>
#include <string>

namespace offblas {

// `busy` is nobody's fault: other programs hold the device memory that the call needs.
enum class FaultKind { failure, out_of_memory, wrong_result, busy };

// The cause of a missed deadline begins so. The tuner's journal, which keeps causes as text, looks
// for it.
inline constexpr const char* kStalled = "the device made no progress";

// The worker died, stalled, could not start or computed wrongly. The message names the cause.
struct DeviceFault : std::runtime_error {
  explicit DeviceFault(const std::string& cause, FaultKind fault_kind = FaultKind::failure)
      : std::runtime_error(cause), kind(fault_kind) {}

  FaultKind kind;
};

inline DeviceFault failed_check() {
  return DeviceFault("a result failed its check", FaultKind::wrong_result);
}

inline FaultKind kind_of(const std::exception& error) {
  const auto* fault = dynamic_cast<const DeviceFault*>(&error);
  return fault != nullptr ? fault->kind : FaultKind::failure;
}

// The machine lacks the loader, a driver or the device. Nothing has failed.
struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace offblas
