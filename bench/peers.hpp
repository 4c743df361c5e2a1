#pragma once

#include <initializer_list>

#include "workload/peer_library.hpp"

namespace offblas::bench {

// Loads the first of several file names of one library. Throws Absent if the machine has none.
inline void* load_peer(std::initializer_list<const char*> files) {
  for (const char* file : files) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Absent(std::string("no ") + *files.begin());
}

// Fedora's and RHEL's libopenblas.so.0 is single-threaded, so their threaded builds come first.
inline void* load_openblas() {
  return load_peer({"libopenblasp.so.0", "libopenblaso.so.0", "libopenblas.so.0"});
}

// Unlike a missing peer, a missing offblas is an error.
inline void* load_offblas(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

// Calls a function that returns a status, as CUDA's and CLBlast's do, and throws unless that is 0.
template <class... Arguments>
void invoke_checked(void* library, const std::string& name, Arguments... arguments) {
  if (const int status = invoke<int>(library, name, arguments...); status != 0) {
    throw std::runtime_error(name + " returned " + std::to_string(status));
  }
}

}  // namespace offblas::bench
