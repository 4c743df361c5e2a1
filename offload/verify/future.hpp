#pragma once

#include "offload/protocol/steps.hpp"

namespace offblas {

// A small matrix in offblas's own host memory, such as pivots or a probe product. It lies by
// columns. Its transfers share the memory, since after a fault they outlast the routine that began
// them.
struct HostMatrix : MatrixView {
  static HostMatrix zeros(Precision precision, Index rows, Index cols) {
    const auto memory =
        std::make_shared<std::vector<std::byte>>(rows * cols * element_bytes(precision));
    return {col_major(precision, memory->data(), rows, cols, rows), memory};
  }

  Transfer transfer() const { return {.lines = *this, .is_callers = false, .owner = memory}; }

  std::shared_ptr<const void> memory{};
};

// A matrix on its way down from the device. It has the values that the matrix had at the point
// where the read stands among the call's steps.
struct Future {
  // Waits for this download, but not for the steps that follow it. Throws DeviceFault.
  const HostMatrix& get() const {
    if (steps != nullptr) steps->await_download(ticket);
    return values;
  }

  HostMatrix values{};
  Steps* steps = nullptr;  // Null if the values are there already.
  Index ticket = 0;
};

}  // namespace offblas
