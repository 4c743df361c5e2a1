#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace offblas {

// Thrown when this machine lacks a peer (a library that offblas is timed against), one of its
// routines, or a device. The benchmark reports the contender as absent, which is not a failure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Looks up a function in a library from dlopen. Throws Absent.
inline void* find_function(void* library, const std::string& name) {
  void* function = dlsym(library, name.c_str());
  if (function == nullptr) throw Absent("no " + name);
  return function;
}

// Calls a C function by name. Peers are not build dependencies, so no header declares the function:
// its signature is taken from the types of the arguments, which must therefore match it.
template <class Result, class... Arguments>
Result invoke(void* library, const std::string& name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(find_function(library, name))(arguments...);
}

}  // namespace offblas
