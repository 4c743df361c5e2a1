#pragma once

// Intercepts BLAS and LAPACK calls when offblas is loaded into a running program, as by `import
// offblas` in Python, instead of being preloaded. offblas then stays out of the global symbol
// scope, so the dynamic linker binds every shared object as it would without offblas. "Adopting" an
// object rewrites its import slots (GOT entries) for BLAS and LAPACK names to point at offblas's
// trampolines, each of which remembers the routine that the slot held before.

namespace offblas {

// Redirects to offblas the BLAS and LAPACK imports of every shared object that is already loaded.
void adopt_loaded_objects();

// Redirects to offblas the BLAS and LAPACK imports of the shared object that contains `address`.
// The load hook calls this for each new object, after its relocation and before its constructors.
void adopt_object_at(const void* address) noexcept;

}  // namespace offblas
