#include "routines/elimination/row_swaps.hpp"

#include <cstring>
#include <numeric>

namespace offblas {

// The device swaps each row in turn with a later one, which can make any permutation. Each pivot
// fills the room of one element.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources) {
  const HostMatrix swaps = stream.host_matrix(std::ssize(sources), 1);
  stream.on_host([&] {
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
