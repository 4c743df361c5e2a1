#include "offload/transport/first_touch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "offload/protocol/mapping.hpp"

namespace offblas {

Loop first_touch(const MatrixView& result) {
  static constexpr Index kHugePage = Index{2} << 20, kSmallestResult = 2 * kHugePage;
  const MatrixView lines = result.by_columns();
  const bool is_dense =
      lines.shape.is_general() && lines.row_stride == 1 && lines.col_stride == lines.rows;
  if (lines.data == nullptr || !is_dense || lines.bytes() < kSmallestResult) return {};
  const Index page = sysconf(_SC_PAGESIZE);
  const auto skew = static_cast<Index>(reinterpret_cast<std::uintptr_t>(lines.data) % kHugePage);
  std::byte* base = lines.data - skew;
  unsigned char is_resident = 0;
  if (mincore(base + round_up(skew + lines.bytes() / 2, page), 1, &is_resident) != 0 ||
      (is_resident & 1) != 0) {
    return {};
  }
  const Range all{round_up(skew, page), (skew + lines.bytes()) / page * page};
  return {Activity::first_touch, ceil_div(all.end, kHugePage), [base, all](Index turn) {
            const Range own = all.within(Range{0, kHugePage}.shifted(turn * kHugePage));
            if (!own.is_empty()) populate(base + own.begin, own.size());
          }};
}

}  // namespace offblas
