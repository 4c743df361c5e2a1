#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "problem/precision.hpp"
#include "system/files.hpp"

namespace offblas {

// Creates an anonymous shared-memory file whose size is sealed, so that no process can truncate the
// file while another has it mapped. Throws std::system_error on failure.
Descriptor create_shared_memory(Index bytes);

// Whether a descriptor received from another process is safe to map: it must be a shared-memory
// file of exactly `bytes` bytes that is sealed against shrinking.
bool is_shared_memory(int descriptor, Index bytes);

// Owns a memory mapping of part of a shared-memory file. A child made by fork does not inherit the
// mapping.
class Mapping {
 public:
  // Maps `bytes` bytes from `offset` on, `copies` times at consecutive addresses. Mapping a ring
  // buffer twice makes data that wraps around its end appear contiguous. Throws std::system_error.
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

// Asks Linux to allocate the physical pages of this page-aligned range now, to avoid page faults
// later. The contents do not change, and a failure is ignored.
void populate(std::byte* pages, Index bytes);

}  // namespace offblas
