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

// For a slot that the linker has not pointed at us. Unless it `is_settled`, it has yet to be bound,
// and `routine` is that of the global scope.
void adopt_slot(const LoadedObject& object, void** slot, const void* stub, void* routine,
                bool is_settled);

// An address that acts as the stub does for a caller of `routine`. It stays valid.
void* trampoline_to(const void* stub, void* routine);

// See `route`.
void route_imports();

// From now on, slots are redirected as their objects are loaded.
void watch_loads();

}  // namespace offblas
