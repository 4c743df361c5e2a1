#pragma once

#include "cblas_shim/routines.hpp"
#include "host/finder.hpp"

namespace offblas {

// Solves a valid call on the device if that is the decision, and counts and logs it either way.
// False leaves it, untouched, for the host's routine of the same name.
bool dispatch(Routine routine, const Problem& problem, const Resolution& host) noexcept;

// An invalid call is left for the host's routine to report. Without one, a warning does.
void note_invalid(Routine routine, const char* argument, const Resolution& host) noexcept;

}  // namespace offblas
