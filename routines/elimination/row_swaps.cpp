#include "routines/elimination/row_swaps.hpp"

#include <cstring>
#include <numeric>

namespace offblas {

// The laswp kernel swaps each row in turn with itself or a later row, which can produce any
// permutation. Each pivot is a 32-bit integer, stored in the space of one matrix element.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources) {
  const HostMatrix swaps = stream.host_matrix(std::ssize(sources), 1);
  stream.on_host([&] {
    // During the swaps, `held[i]` is the original row that is now at position i, and `place_of` is
    // the inverse mapping.
    std::vector<Index> held(sources.size());
    std::iota(held.begin(), held.end(), 0);
    std::vector<Index> place_of = held;
    for (Index row = 0; row < std::ssize(sources); ++row) {
      const auto other = static_cast<std::int32_t>(place_of[sources[row]]);
      std::memcpy(swaps.at(row, 0), &other, sizeof other);
      place_of[held[row]] = other;
      held[other] = held[row];
    }
  });
  return stream.upload_vector(swaps);
}

}  // namespace offblas
