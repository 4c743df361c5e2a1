#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// The passes over a matrix that a composed routine makes on the host between its parts: copying,
// permuting and scaling. On one thread they would take longer than the parts take on a GPU.

// Calls `body` for ranges that together cover the indices below `count`. If the pass touches enough
// `bytes`, several threads share the ranges. `body` must neither throw nor call the BLAS.
void for_each_range_in_parallel(const HostBlas& host, Index count, Index bytes,
                                const std::function<void(Range)>& body) noexcept;

// Calls `body` with the index of each column of `matrix`, on several threads if it is large.
void for_each_column_in_parallel(const HostBlas& host, const MatrixView& matrix, const auto& body) {
  const auto visit = [&](Range cols) {
    for (Index col = cols.begin; col < cols.end; ++col) body(col);
  };
  for_each_range_in_parallel(host, matrix.cols, matrix.bytes(), std::cref(visit));
}

// Copies the elements that `to` stores from the same places of `from`, bit for bit.
void copy_stored(const HostBlas& host, const MatrixView& from, const MatrixView& to) noexcept;

// The number of threads that a large pass gets: as OFFBLAS_THREADS says, or else as many as the
// host BLAS has.
int threads_for_passes(const HostBlas& host) noexcept;

}  // namespace offblas
