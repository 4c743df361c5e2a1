#pragma once

#include "host/binding/loaded_object.hpp"

// Julia calls libblastrampoline by its handle, and that looks up each routine by its back end's
// handle, so a preload meets none of them. We answer those lookups with trampolines of our own.

namespace offblas {

// Does nothing, and returns false, for any other object. It opens none.
bool intercept_lookups(const LoadedObject& object);

}  // namespace offblas
