#pragma once

#include "cblas_shim/binding.hpp"

namespace offblas {

// Level 1 routines, and those for banded and packed matrices, never run on a GPU, and normally jump
// straight to the host's. While a report is being made they are counted on the way, since a program
// may spend most of its time in them. The stand-ins of serial_shares.hpp are reached the same way,
// with or without a report.
//
// Sets the binding's `counter` and `signature` if it serves such a routine, and returns whether so.
bool prepare_to_count_vector_calls(const Binding& binding);

}  // namespace offblas
