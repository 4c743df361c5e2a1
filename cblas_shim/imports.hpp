#pragma once

#include "cblas_shim/binding.hpp"

// An object calls an imported name through a slot of its own, which the dynamic linker has pointed
// at our stub. We point it at a trampoline that serves this slot alone, and so know the caller of
// every call. Its return address would not do: after a tail call that belongs to somebody else.

namespace offblas {

// For a call that has reached `stub` itself: redirects the slots that hold it, and returns the
// binding of the one that the call came through. Null if there is none.
const Binding* bind_lazy_imports(const void* stub, const std::optional<LoadedObject>& caller,
                                 bool only_callers);

// From now on, slots are redirected as their objects are loaded.
void watch_loads();

}  // namespace offblas
