#include "offload/transport/first_touch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "offload/protocol/mapping.hpp"

namespace offblas {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kSmallestResult = 2 * kHugePage;

}  // namespace

void FirstTouch::begin(const MatrixView& result) {
  const MatrixView lines = result.by_columns();
  const bool is_dense =
      lines.shape.is_general() && lines.row_stride == 1 && lines.col_stride == lines.rows;
  if (lines.data == nullptr || !is_dense || lines.bytes() < kSmallestResult) return;
  const Index page = sysconf(_SC_PAGESIZE);
  const auto skew = static_cast<Index>(reinterpret_cast<std::uintptr_t>(lines.data) % kHugePage);
  base_ = lines.data - skew;
  unsigned char is_resident = 0;
  if (mincore(base_ + round_up(skew + lines.bytes() / 2, page), 1, &is_resident) != 0 ||
      (is_resident & 1) != 0) {
    return;
  }
  begin_ = round_up(skew, page);
  next_ = 0;
  end_ = (skew + lines.bytes()) / page * page;
}

void FirstTouch::touch_some() {
  ++touching_;
  if (const Index end = end_; end > 0) {
    const Index at = next_.fetch_add(kHugePage);
    const Index from = std::max(at, begin_), to = std::min(at + kHugePage, end);
    if (from < to) populate(base_ + from, to - from);
  }
  --touching_;
}

void FirstTouch::stop() {
  end_ = 0;
  while (touching_ != 0) std::this_thread::yield();
}

}  // namespace offblas
