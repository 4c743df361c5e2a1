#pragma once

#include "cblas_shim/decoding.hpp"
#include "cblas_shim/routines.hpp"
#include "host/finder.hpp"

namespace offblas {

// Solves a valid call on the device if that is the decision, and counts and logs it either way.
// False leaves it, untouched, for the host's routine of the same name.
bool dispatch(Routine routine, Job job, Handling handling, const Resolution& host) noexcept;

// An invalid call is left for the host's routine to report. Without one, this reports it to the
// program's xerbla, which may throw or never return, or else in a warning.
void note_invalid(Routine routine, int position, const Resolution& host);

// For a call that can be neither decoded nor forwarded.
void warn_of_lost_call(const char* symbol, const char* cause) noexcept;

}  // namespace offblas
