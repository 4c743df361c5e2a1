#include "offload/verify/kept_sums.hpp"

namespace offblas {

const KeptSums::Entry& KeptSums::of(const MatrixView& view, const std::vector<Index>& bounds,
                                    Steps& steps) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& each) {
    return each.sums->matrix() == view && each.bounds == bounds;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return entries_.front();
  }
  // The sums of a few views are always kept. Those of more, as of a program that goes through the
  // blocks of its matrix, are kept while they are small.
  constexpr std::size_t kAlwaysKept = 4;
  constexpr Index kMostKeptElements = 4 << 20;
  Index elements = 0;
  std::size_t count = 0;
  entries_.remove_if([&](const Entry& each) {
    elements += each.bounds.back() + each.probe->group_count() * each.sums->matrix().cols;
    return ++count >= kMostViews || (count >= kAlwaysKept && elements > kMostKeptElements);
  });
  const auto probe = std::make_shared<Probe>(view.precision, bounds);
  const auto sums = std::make_shared<OperandSums>(probe, view);
  sums->sum_from_memory(steps);
  return entries_.emplace_front(Entry{bounds, probe, sums});
}

}  // namespace offblas
