#pragma once

// For a library that is loaded into a running program, where no lookup leads to it. It stays out of
// the global scope, so the linker binds every object as it would without us. We then point the
// slots of BLAS and LAPACK names at our trampolines, each of which keeps the routine that it found.

namespace offblas {

void adopt_loaded_objects();

// Between its relocation and its constructors.
void adopt_object_at(const void* address) noexcept;

}  // namespace offblas
