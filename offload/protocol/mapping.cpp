#include "offload/protocol/mapping.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

namespace offblas {

Descriptor create_shared_memory(Index bytes) {
  Descriptor memory(memfd_create("offblas", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || ftruncate(memory.get(), bytes) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot create shared memory");
  }
  return memory;
}

bool is_shared_memory(int descriptor, Index bytes) {
  const int seals = fcntl(descriptor, F_GET_SEALS);
  struct stat status {};
  return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(descriptor, &status) == 0 &&
         status.st_size == bytes;
}

Mapping::Mapping(int descriptor, Index offset, Index bytes, Index copies, int protection)
    : length_(static_cast<std::size_t>(bytes * copies)) {
  const auto failure = [](int cause) {
    return std::system_error(cause, std::generic_category(), "cannot map shared memory");
  };
  // Reserve one range of addresses for all the copies, and then map the file over each part of it.
  void* space = mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) throw failure(errno);
  data_ = static_cast<std::byte*>(space);
  for (Index copy = 0; copy < copies; ++copy) {
    if (mmap(data_ + copy * bytes, static_cast<std::size_t>(bytes), protection,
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
  // The value of MADV_POPULATE_WRITE, which older headers lack. Older Linux kernels refuse the
  // request, and the pages are then allocated on first use.
  constexpr int kPopulateWrite = 23;
  madvise(pages, static_cast<std::size_t>(bytes), kPopulateWrite);
}

Mapping::~Mapping() { munmap(data_, length_); }

}  // namespace offblas
