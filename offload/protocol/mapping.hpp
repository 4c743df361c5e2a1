#pragma once

#include <cstddef>

#include "problem/precision.hpp"

namespace offblas {

// A part of the shared memory, mapped into this process and kept out of its forks.
class Mapping {
 public:
  // With two `copies` side by side, a run that crosses the end of a ring stays contiguous.
  // Throws std::system_error.
  Mapping(int descriptor, Index offset, Index bytes, Index copies = 1);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  std::size_t length_;
};

// Allocates these whole pages now, if the system will. Their content stays as it is.
void populate(std::byte* pages, Index bytes);

}  // namespace offblas
