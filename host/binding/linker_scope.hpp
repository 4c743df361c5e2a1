#pragma once

#include <string>

#include "host/binding/library.hpp"
#include "host/binding/loaded_object.hpp"

namespace offblas {

// These functions work out which definition of a BLAS symbol the dynamic linker would have chosen
// if offblas were not loaded. The linker searches the global scope first, and then the dependencies
// of the library that was passed to dlopen.

// The definition of `symbol` that every caller in the process would get without offblas, now and
// after any later dlopen. Null if there is none, or if the answer may depend on the caller.
void* definition_for_all(const std::string& symbol);

// The definition of `symbol` that the object `importer` would get without offblas, or null.
// `global` is the definition that the global scope had when the symbol was bound. With
// `prefers_local`, a definition among the libraries loaded with the importer beats `global`, unless
// `global` was there from the start. The result stays loaded as long as the importer does.
void* definition_for(const LoadedObject& importer, const std::string& symbol, void* global,
                     bool prefers_local);

// An address inside a dispatcher library in the global scope, or null if there is none. A
// dispatcher library (libblastrampoline or FlexiBLAS) only forwards BLAS calls to a back end of the
// user's choice.
void* find_dispatcher();

// Called when `caller` has called offblas through a function pointer. If `caller` is
// libblastrampoline or FlexiBLAS, this records that offblas is one of its back ends.
void note_if_dispatcher(const LoadedObject& caller);

// Whether `library` is, or depends on, a libblastrampoline or FlexiBLAS that forwards to offblas.
// Such a library cannot be the host BLAS, since calls would come straight back. It must not get
// test calls either: FlexiBLAS first calls a back end from its constructor, while its own routines
// would still jump through null pointers.
bool has_offblas_as_back_end(const Library& library);

}  // namespace offblas
