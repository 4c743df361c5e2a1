#pragma once

#include <algorithm>
#include <cmath>

#include "problem/shape.hpp"

namespace offblas {

// The choices that decide the speed of the QR iteration, whose deflation runs on the host and whose
// sweeps run on the device.

// The order of the deflation window while `rows` rows have yet to converge. A window of order w
// costs the host w^3 and yields about w / 3 eigenvalues and w shifts. A sweep costs the device time
// in proportion to `rows`, hardly whatever its number of shifts. The sum is least near sqrt(rows).
inline Index deflation_window(Precision precision, Index rows) {
  const double best = (is_complex(precision) ? 1.1 : 1.2) * std::sqrt(static_cast<double>(rows));
  return std::clamp<Index>(std::lround(best), 32, 96);
}

// The flops of one deflation, which one host thread does.
inline double deflation_flops(Precision precision, Index window) {
  return (is_complex(precision) ? 30 : 11) * std::pow(static_cast<double>(window), 3);
}

// If a good part of a window has converged, another look will probably find more without a sweep.
inline bool is_sweep_due(Index converged, Index window) { return 3 * converged <= window; }

// The bulges of a sweep over `rows` rows, if the window has yielded `pairs` pairs of shifts. A
// sweep's time is mostly the latency of its steps, so further bulges are nearly free. They use the
// same shifts again, which makes more eigenvalues converge, and so saves both sweeps and deflation
// windows. The bulges follow each other about eight rows apart, so a short block gets fewer.
inline Index bulges_of_sweep(Index pairs, Index rows) {
  constexpr Index kMostUsesOfAShift = 6, kRowsPerBulge = 12;
  return std::clamp(rows / kRowsPerBulge, pairs, kMostUsesOfAShift * pairs);
}

// What a dry run assumes: each look finds a third of a window, and a sweep follows every other
// look, or every third where it uses its shifts several times.
inline Index planned_convergence(Index window) { return window / 3; }
inline Index planned_looks_per_sweep(Index rows) { return rows < 600 ? 2 : 3; }

// Every so many looks in a row that find nothing, the sweep takes exceptional shifts. After the
// second number of them, the host's routine gets the call.
inline constexpr Index kLooksBeforeExceptionalShifts = 6, kMostLooksInVain = 120;

}  // namespace offblas
