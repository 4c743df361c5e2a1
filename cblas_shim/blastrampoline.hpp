#pragma once

#include "host/binding/loaded_object.hpp"

// Intercepts Julia's BLAS calls. Julia calls libblastrampoline through a dlopen handle, and that
// library finds each routine by dlsym on its back end's handle, so LD_PRELOAD affects neither step.
// offblas therefore replaces libblastrampoline's dlsym, and answers with trampolines into offblas.

namespace offblas {

// If `object` is libblastrampoline, redirects its calls of dlsym to offblas and returns true.
// Otherwise returns false. It opens no library, so it is safe inside the dynamic linker's locks.
bool intercept_lookups(const LoadedObject& object);

}  // namespace offblas
