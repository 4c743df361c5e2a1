#include "offload/protocol/mapping.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

namespace offblas {

Mapping::Mapping(int descriptor, Index offset, Index bytes, Index copies)
    : length_(static_cast<std::size_t>(bytes * copies)) {
  const auto failure = [](int cause) {
    return std::system_error(cause, std::generic_category(), "cannot map shared memory");
  };
  void* space = mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) throw failure(errno);
  data_ = static_cast<std::byte*>(space);
  for (Index copy = 0; copy < copies; ++copy) {
    if (mmap(data_ + copy * bytes, static_cast<std::size_t>(bytes), PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, descriptor, offset) == MAP_FAILED) {
      const int cause = errno;
      munmap(data_, length_);
      throw failure(cause);
    }
  }
  madvise(data_, length_, MADV_DONTFORK);
  madvise(data_, length_, MADV_HUGEPAGE);
}

void populate(std::byte* pages, Index bytes) {
  constexpr int kPopulateWrite = 23;  // Older headers lack it, and older kernels refuse it.
  madvise(pages, static_cast<std::size_t>(bytes), kPopulateWrite);
}

Mapping::~Mapping() { munmap(data_, length_); }

}  // namespace offblas
