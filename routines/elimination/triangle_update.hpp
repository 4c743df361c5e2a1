#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// Subtracts left * adjoint(right) from the lower triangle of `square`. Some elements above the
// diagonal are changed too, so that part holds no meaningful values afterwards.
void subtract_from_triangle(Stream& stream, const DeviceMatrix& left, const DeviceMatrix& right,
                            const DeviceMatrix& square);

// The pivots of a factorisation with symmetric pivoting, and the note on each; see
// command::SymmetricPanel.
struct SymmetricPivots {
  DeviceMatrix pivots, notes;
};

// Emits the first `steps` steps of a factorisation with symmetric pivoting of the lower triangle of
// `a`, panel by panel. `run_panel` receives the operands of each panel, and must run its command.
SymmetricPivots eliminate_symmetrically(
    Stream& stream, const DeviceMatrix& a, Index steps, bool is_hermitian,
    const std::function<void(const command::SymmetricPanel&)>& run_panel);

}  // namespace offblas
