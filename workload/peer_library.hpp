#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <stdexcept>
#include <string>

namespace offblas {

// A peer that this machine lacks. It is named as absent, and is no failure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void* load_peer(std::initializer_list<const char*> files) {
  for (const char* file : files) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Absent(std::string("no ") + *files.begin());
}

inline void* load_openblas() { return load_peer({"libopenblas.so.0"}); }

// Our own library's absence is a failure.
inline void* load_offblas(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

// Peers are not build dependencies, so the arguments' types stand in for their headers.
template <class Result, class... Arguments>
Result invoke(void* library, const std::string& name, Arguments... arguments) {
  void* function = dlsym(library, name.c_str());
  if (function == nullptr) throw Absent("no " + name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void invoke_checked(void* library, const std::string& name, Arguments... arguments) {
  if (const int status = invoke<int>(library, name, arguments...); status != 0) {
    throw std::runtime_error(name + " returned " + std::to_string(status));
  }
}

}  // namespace offblas
