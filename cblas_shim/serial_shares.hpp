#pragma once

#include "cblas_shim/binding.hpp"

// An iterative solver makes a few dot products and vector sums between its calls on the device.
// OpenBLAS divides those among all its threads once the vectors have over 10,000 elements. Waking
// the threads takes far longer than the arithmetic, and they then spin on the cores that the next
// device call needs.
//
// So after a device call, offblas passes the threads' shares of such a call to OpenBLAS one after
// the other, on the calling thread. The shares and the order of their sum are OpenBLAS's own, so
// the result has the same bits. SerialAllowance limits the time that this may take.

namespace offblas {

// If the binding serves a routine that OpenBLAS would share in this way, returns a function that
// takes the routine's arguments and stands in for it. That function finds the binding in
// `offblas_binding`. Returns null for any other routine.
const void* serial_stand_in(const Binding& binding);

// The address to which a stub with such a stand-in jumps while calls are not being counted. A call
// with short vectors goes from there straight to the host's routine.
const void* entry_before_stand_in(const Binding& binding);

}  // namespace offblas
