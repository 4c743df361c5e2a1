#include "offload/dispatch/shape_histogram.hpp"

#include <bit>

namespace offblas {

void ShapeHistogram::count(std::size_t routine, const Work& work) {
  constexpr std::size_t kMaxProbes = 32;  // Past that the table is all but full.
  if (work.flops == 0) return;
  std::uint64_t key = routine;
  for (const Index size : {work.m, work.n, work.k}) {
    key = key << 8 | static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(size)));
  }
  const std::size_t first = key * 0x9e3779b1U >> 16;
  for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
    Slot& slot = slots_[(first + probe) % slots_.size()];
    std::uint64_t owner = slot.key;
    if (owner == 0 && slot.key.compare_exchange_strong(owner, key)) {
      slot.m = work.m;
      slot.n = work.n;
      slot.k = work.k;
    } else if (owner != key) {
      continue;
    }
    slot.calls.fetch_add(work.count, std::memory_order_relaxed);
    return;
  }
}

std::vector<ShapeHistogram::Bin> ShapeHistogram::of(std::size_t routine) const {
  std::vector<Bin> bins;
  for (const Slot& slot : slots_) {
    if (slot.k != 0 && slot.key >> 24 == routine)
      bins.push_back({slot.m, slot.n, slot.k, slot.calls});
  }
  const auto work = [](const Bin& bin) {
    return static_cast<double>(bin.m * bin.n) * static_cast<double>(bin.k) *
           static_cast<double>(bin.calls);
  };
  std::sort(bins.begin(), bins.end(),
            [&](const Bin& a, const Bin& b) { return work(a) > work(b); });
  return bins;
}

}  // namespace offblas
