#include "routines/elimination/row_swaps.hpp"

#include <cstring>
#include <numeric>

namespace offblas {

std::vector<Index> swaps_for(std::span<const Index> sources) {
  // During the swaps, `held[i]` is the original row that is now at position i, and `place_of` is
  // the inverse mapping.
  std::vector<Index> held(sources.size()), swaps(sources.size());
  std::iota(held.begin(), held.end(), 0);
  std::vector<Index> place_of = held;
  for (Index row = 0; row < std::ssize(sources); ++row) {
    const Index other = swaps[row] = place_of[sources[row]];
    place_of[held[row]] = other;
    held[other] = held[row];
  }
  return swaps;
}

// Each pivot is a 32-bit integer, stored in the space of one matrix element.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources) {
  const HostMatrix swaps = stream.host_matrix(std::ssize(sources), 1);
  stream.on_host([&] {
    for (Index row = 0; const Index other : swaps_for(sources)) {
      const auto narrow = static_cast<std::int32_t>(other);
      std::memcpy(swaps.at(row++, 0), &narrow, sizeof narrow);
    }
  });
  return stream.upload_vector(swaps);
}

}  // namespace offblas
