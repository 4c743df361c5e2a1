#include "offload/transport/first_touch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "offload/protocol/mapping.hpp"

namespace offblas {

Loop first_touch(const MatrixView& result) {
  static constexpr Index kMinResultBytes = 2 * kHugePageBytes;
  const MatrixView lines = result.by_columns();
  const bool is_dense =
      lines.shape.is_general() && lines.row_stride == 1 && lines.col_stride == lines.rows;
  if (lines.data == nullptr || !is_dense || lines.bytes() < kMinResultBytes) return {};
  const Index page = sysconf(_SC_PAGESIZE);
  const auto start_offset =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(lines.data) % kHugePageBytes);
  std::byte* base = lines.data - start_offset;
  // One page in the middle of the matrix is taken as a sample of whether all of it is resident.
  unsigned char is_resident = 0;
  if (mincore(base + round_up(start_offset + lines.bytes() / 2, page), 1, &is_resident) != 0 ||
      (is_resident & 1) != 0) {
    return {};
  }
  // The pages that lie entirely inside the matrix, as byte offsets from `base`, the preceding
  // huge-page boundary.
  const Range whole_pages{round_up(start_offset, page),
                          (start_offset + lines.bytes()) / page * page};
  const auto populate_huge_page = [base, whole_pages](Index number) {
    const Range pages =
        whole_pages.within(Range{0, kHugePageBytes}.shifted(number * kHugePageBytes));
    if (!pages.is_empty()) populate(base + pages.begin, pages.size());
  };
  return {Activity::first_touch, ceil_div(whole_pages.end, kHugePageBytes), populate_huge_page};
}

}  // namespace offblas
