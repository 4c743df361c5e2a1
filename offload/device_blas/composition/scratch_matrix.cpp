#include "offload/device_blas/composition/scratch_matrix.hpp"

#include <sys/mman.h>

namespace offblas {
namespace {

// If columns lay a multiple of 4 KiB apart, the elements of a row would all compete for the same
// few cache lines. Such columns are padded.
Index padded_leading_dimension(Precision precision, Index rows) {
  const Index bytes = element_bytes(precision);
  return rows * bytes % 4096 == 0 ? rows + 64 / bytes : rows;
}

}  // namespace

ScratchMatrix::ScratchMatrix(Precision of_elements, Index row_count, Index col_count)
    : MatrixView(col_major(of_elements, nullptr, row_count, col_count,
                           padded_leading_dimension(of_elements, row_count))) {
  void* memory =
      mmap(nullptr, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  data = static_cast<std::byte*>(memory);
  // Faulting a large matrix in by small pages would take longer than filling it.
  const int callers_errno = errno;
  madvise(memory, mapped_bytes(), MADV_HUGEPAGE);
  errno = callers_errno;
}

// OpenBLAS's kernels read a little past the ends of their operands, hence the spare column.
std::size_t ScratchMatrix::mapped_bytes() const {
  return col_stride * (cols + 1) * element_bytes(precision) + 4096;
}

void ScratchMatrix::unmap(void* matrix) {
  const auto& own = *static_cast<const ScratchMatrix*>(matrix);
  if (own.data != nullptr) munmap(own.data, own.mapped_bytes());
}

}  // namespace offblas
