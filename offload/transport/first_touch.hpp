#pragma once

#include "offload/transport/shared_loop.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Has the pages of a fresh result allocated ahead of its arrival. Left to the copying, copy threads
// that meet on one huge page would each clear a page, and all but one in vain. The loop is empty
// unless the result is large, dense and not in memory yet.
Loop first_touch(const MatrixView& result);

}  // namespace offblas
