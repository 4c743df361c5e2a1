#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "problem/precision.hpp"
#include "system/files.hpp"

namespace offblas {

// Memory of a size that cannot change, so that no process can pull pages from under another.
// Throws std::system_error.
Descriptor create_shared_memory(Index bytes);
bool is_shared_memory(int descriptor, Index bytes);

// A part of the shared memory, mapped into this process and kept out of its forks.
class Mapping {
 public:
  // With two `copies` side by side, a run that crosses the end of a ring stays contiguous.
  // Throws std::system_error.
  Mapping(int descriptor, Index offset, Index bytes, Index copies = 1,
          int protection = PROT_READ | PROT_WRITE);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }

  template <class T>
  T& as() const {
    return *reinterpret_cast<T*>(data_);
  }

 private:
  std::byte* data_;
  std::size_t length_;
};

// Allocates these whole pages now, if the system will. Their content stays as it is.
void populate(std::byte* pages, Index bytes);

}  // namespace offblas
