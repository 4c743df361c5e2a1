#pragma once

#include "offload/protocol/steps.hpp"

namespace offblas {

// A small column-major matrix in host memory that offblas owns, such as pivots or a matrix's
// product with the probe vectors. Transfers share ownership of the memory, because after a device
// fault they may outlive the routine that began them.
struct HostMatrix : MatrixView {
  static HostMatrix zeros(Precision precision, Index rows, Index cols) {
    const auto memory =
        std::make_shared<std::vector<std::byte>>(rows * cols * element_bytes(precision));
    return {col_major(precision, memory->data(), rows, cols, rows), memory};
  }

  // Describes an upload from this matrix or a download into it.
  Transfer transfer() const { return {.lines = *this, .is_caller_data = false, .owner = memory}; }

  std::shared_ptr<const void> memory{};
};

// A matrix whose download from the device has been queued. It will hold the values that the
// device's matrix had at that point in the call's sequence of commands.
struct Future {
  // Waits for this download, but not for the commands queued after it. Throws DeviceFault.
  const HostMatrix& get() const {
    if (steps != nullptr) steps->await_download(ticket);
    return values;
  }

  HostMatrix values{};

  // The pipeline that runs the download, or null if the values are on the host already.
  Steps* steps = nullptr;

  // Identifies the download to `Steps::await_download`.
  Index ticket = 0;
};

}  // namespace offblas
