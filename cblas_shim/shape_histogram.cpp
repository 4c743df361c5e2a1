#include "cblas_shim/shape_histogram.hpp"

#include <bit>

namespace offblas {

void ShapeHistogram::count(Routine routine, const Problem& problem) {
  constexpr std::size_t kMostProbes = 32;  // Past that the table is all but full.
  if (problem.is_degenerate()) return;
  auto key = static_cast<std::uint32_t>(routine);
  for (const Index size : {problem.m(), problem.n(), problem.k()}) {
    key = key << 8 | static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(size)));
  }
  const std::size_t first = key * 0x9e3779b1U >> 16;
  for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
    Slot& slot = slots_[(first + probe) % slots_.size()];
    std::uint32_t owner = slot.key;
    if (owner == 0 && slot.key.compare_exchange_strong(owner, key)) {
      slot.m = problem.m();
      slot.n = problem.n();
      slot.k = problem.k();
    } else if (owner != key) {
      continue;
    }
    slot.calls.fetch_add(problem.count, std::memory_order_relaxed);
    return;
  }
}

std::vector<ShapeHistogram::Bin> ShapeHistogram::of(Routine routine) const {
  std::vector<Bin> bins;
  for (const Slot& slot : slots_) {
    if (slot.k != 0 && slot.key >> 24 == index_of(routine))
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
