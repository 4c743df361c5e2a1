#pragma once

#include "host/binding/finder.hpp"
#include "offload/dispatch/dispatcher.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// Hands a decoded, valid call to the Dispatcher, which runs it on the GPU or the CPU. `forward`
// calls the host's routine with the original arguments. Returns LAPACK's `info`, or nothing if the
// call was run by `forward`.
std::optional<Index> dispatch(const Routine& routine, RoutineId id, const Decoding& decoding,
                              const Resolution& host, const std::function<Index()>& forward);

// Counts and logs a call whose argument number `position` is invalid. If the host BLAS has the
// routine, the caller must then forward the call, so that the host reports the error. Otherwise
// this calls the program's xerbla, which may throw or never return, or warns if there is no xerbla.
void note_invalid(RoutineId id, int position, const Resolution& host);

}  // namespace offblas
