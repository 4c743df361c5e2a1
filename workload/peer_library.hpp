#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace offblas {

// A peer that this machine lacks. It is named as absent, and is no failure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Peers are not build dependencies, so the arguments' types stand in for their headers.
template <class Result, class... Arguments>
Result invoke(void* library, const std::string& name, Arguments... arguments) {
  void* function = dlsym(library, name.c_str());
  if (function == nullptr) throw Absent("no " + name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace offblas
