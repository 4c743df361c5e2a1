#pragma once

#include "offload/transport/shared_loop.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// The size of a transparent huge page, the unit in which memory is allocated ahead of a copy.
inline constexpr Index kHugePageBytes = Index{2} << 20;

// Returns a loop that allocates the physical pages of a freshly allocated result matrix before the
// data arrives, one huge page per iteration. If the copying took those page faults, all copy
// threads that met on one huge page would each zero a page, and all but one in vain. The loop is
// empty unless the result is large, contiguous and not yet resident in memory.
Loop first_touch(const MatrixView& result);

}  // namespace offblas
