#pragma once

#include <memory>

#include "problem/matrix_view.hpp"

namespace offblas {

// The `work` array for a LAPACK routine that offblas calls on the host. The caller's own workspace
// may be so small that LAPACK would fall back to slow unblocked code, so a buffer of `wanted`
// elements is allocated. The caller's is used if it is large enough, or if the allocation fails.
class HostWorkspace {
  std::unique_ptr<void, decltype(&std::free)> allocated_;

 public:
  // The most elements that are allocated, however many are wanted.
  static constexpr Index kMaxElements = Index{1} << 22;

  HostWorkspace(const MatrixView& callers, Index wanted)
      : allocated_(nullptr, &std::free), view(callers) {
    const Index size = std::min(wanted, kMaxElements);
    if (size > callers.rows) allocated_.reset(std::malloc(size * element_bytes(callers.precision)));
    if (allocated_) view = col_major(callers.precision, allocated_.get(), size, 1, size);
  }

  MatrixView view;  // The workspace to use, as one column. Its `rows` is the `lwork` to pass.
};

}  // namespace offblas
