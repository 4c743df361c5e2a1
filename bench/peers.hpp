#pragma once

#include <initializer_list>

#include "workload/peer_library.hpp"

namespace offblas::bench {

inline void* load_peer(std::initializer_list<const char*> files) {
  for (const char* file : files) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Absent(std::string("no ") + *files.begin());
}

inline void* load_openblas() {
  return load_peer({"libopenblasp.so.0", "libopenblaso.so.0", "libopenblas.so.0"});
}

// Our own library's absence is a failure.
inline void* load_offblas(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <class... Arguments>
void invoke_checked(void* library, const std::string& name, Arguments... arguments) {
  if (const int status = invoke<int>(library, name, arguments...); status != 0) {
    throw std::runtime_error(name + " returned " + std::to_string(status));
  }
}

}  // namespace offblas::bench
