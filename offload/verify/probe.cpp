#include "offload/verify/probe.hpp"

#include <atomic>
#include <random>

#include "offload/verify/rounding.hpp"
#include "system/clock.hpp"

namespace offblas {

// The bits need only be unrelated to the caller's data and the device's errors, so a hash of the
// clock and a counter is enough.
std::uint64_t random_bits() {
  static std::atomic<std::uint64_t> draws = 0;
  auto bits = static_cast<std::uint64_t>(now() * 1e9) + (draws++ << 40);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
  return bits;
}

Probe::Probe(Precision precision, std::vector<Index> bounds)
    : precision_(precision),
      bounds_(std::move(bounds)),
      weights_(bounds_.back() * element_bytes(precision)),
      has_exclusions_(group_count()) {
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0>
      random(random_bits());
  with_element_type(precision, [&]<class Element>(Element) {
    auto* weights = reinterpret_cast<RealOf<Element>*>(weights_.data());
    for (Index i = 0; i < bounds_.back(); ++i) {
      // Each weight has a random sign, and an absolute value between 3/4 and 5/4.
      const auto bits = static_cast<std::int32_t>(random() >> 32) >> 11;
      const float weight = static_cast<float>(bits) * 0x1p-21F + (bits < 0 ? -0.75F : 0.75F);
      std::fill_n(weights + i * parts(precision), parts(precision), weight);
    }
  });
}

Range Probe::groups_in(Range range) const {
  return {std::ranges::upper_bound(bounds_, range.begin) - bounds_.begin() - 1,
          std::ranges::lower_bound(bounds_, range.end) - bounds_.begin()};
}

double Probe::weight(Index index) const {
  return is_double(precision_) ? *reinterpret_cast<const double*>(weights(index))
                               : *reinterpret_cast<const float*>(weights(index));
}

void Probe::exclude(Index index) {
  const Index bytes = element_bytes(precision_);
  std::fill_n(weights_.begin() + index * bytes, bytes, std::byte{0});
  has_exclusions_[group_of(index)] = 1;
}

}  // namespace offblas
