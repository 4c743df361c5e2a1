#pragma once

#include <string>

#include "host/binding/library.hpp"
#include "host/binding/loaded_object.hpp"

namespace offblas {

// The dynamic linker's rules, with offblas left out. It looks in the global scope first, and then
// among the dependencies of the object that was opened.

// The definition that every caller would get, now and later, or null.
void* definition_for_all(const std::string& symbol);

// The definition that one object would get, or null. `global` is that of the global scope at the
// time of binding. With `prefers_local` it counts only if the object brings no other. The result
// stays loaded for as long as the importer does.
void* definition_for(const LoadedObject& importer, const std::string& symbol, void* global,
                     bool prefers_local);

// An address in a library of the global scope that passes BLAS calls on to a back end, or null.
void* find_dispatcher();

// Tells that `caller` has called offblas through a pointer. If it is a dispatcher, then offblas is
// one of its back ends.
void note_if_dispatcher(const LoadedObject& caller);

// Whether the library is such a dispatcher, or depends on one. It cannot be the host BLAS, since
// its calls would come back. Nor may it be probed: FlexiBLAS first calls a back end from its
// constructor, when its own routines would still jump through null pointers.
bool has_offblas_as_back_end(const Library& library);

}  // namespace offblas
