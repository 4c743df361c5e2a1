#pragma once

#include "cblas_shim/binding.hpp"

// A shared object calls an imported function through an import slot (its GOT entry), which the
// dynamic linker has pointed at offblas's exported stub. offblas repoints the slot at a trampoline
// that serves only this slot, and so knows which object makes each call. The return address would
// not be enough: after a tail call it lies in a different object.

namespace offblas {

struct Import;

// Handles a call that has reached `stub` directly, as the first call through a lazily bound import
// slot does. Redirects every slot that holds `stub` to a trampoline, or only the slots of `caller`
// if `only_callers`. Returns the binding of the slot that the call most likely used, or null if
// none.
const Binding* bind_lazy_imports(const void* stub, const std::optional<LoadedObject>& caller,
                                 bool only_callers);

// Points an import slot of `object` at a new trampoline that acts like `stub`. If `is_settled`,
// `global` is the very routine that the object would call without offblas. Otherwise it is the
// definition in the global scope, and the object's own dependencies are searched at the first call.
//
// Returns null if no trampoline is free or the slot cannot be written. The slot then stays as it
// is, and calls that reach the stub through it are identified by their return address.
Import* redirect_slot(const LoadedObject& object, void** slot, const void* stub, void* global,
                      bool is_settled = false);

// Returns a function pointer that acts like `stub`, with `routine` as its host fallback, and stays
// valid for the life of the process. If no trampoline is free, returns `routine` itself.
void* trampoline_to(const void* stub, void* routine);

// If `object` is Julia's libblastrampoline, redirects its calls of dlsym to offblas (see
// blastrampoline.cpp) and returns true. Otherwise returns false. It opens no library, so it is safe
// inside the dynamic linker's locks.
bool intercept_lookups(const LoadedObject& object);

// Updates the jump targets of all bindings that belong to trampolines, after a change of settings.
void update_import_jump_targets();

// Starts redirecting the BLAS import slots of each shared object at the moment when it is loaded.
void watch_loads();

}  // namespace offblas
