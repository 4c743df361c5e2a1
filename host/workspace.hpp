#pragma once

#include <memory>

#include "problem/matrix_view.hpp"

namespace offblas {

// Room for the host's share of a routine. The caller's workspace may allow only one column at a
// time, so it serves only if it is large enough or there is no memory.
class HostWorkspace {
  std::unique_ptr<void, decltype(&std::free)> own_;

 public:
  static constexpr Index kMaxElements = Index{1} << 22;

  HostWorkspace(const MatrixView& callers, Index wanted)
      : own_(nullptr, &std::free), view(callers) {
    const Index size = std::min(wanted, kMaxElements);
    if (size > callers.rows) own_.reset(std::malloc(size * element_bytes(callers.precision)));
    if (own_) view = col_major(callers.precision, own_.get(), size, 1, size);
  }

  MatrixView view;
};

}  // namespace offblas
