#pragma once

#include "host/binding/finder.hpp"
#include "offload/dispatch/dispatcher.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// Hands a valid call to the process's dispatcher. Returns `info`, or nothing if it was forwarded.
std::optional<Index> dispatch(const Routine& routine, RoutineId id, const Decoding& decoding,
                              const Resolution& host, const std::function<Index()>& forward);

// An invalid call is left for the host's routine to report. Without one, this reports it to the
// program's xerbla, which may throw or never return, or else in a warning.
void note_invalid(RoutineId id, int position, const Resolution& host);

}  // namespace offblas
