#pragma once

#include "offload/protocol/device_matrix.hpp"

namespace offblas {

// The device memory that a command touches, from which the worker finds the commands that may run
// at the same time. Unused entries are empty.
struct Footprint {
  std::array<Region, 2> written{}, read{};

  // Whether one of the two commands writes memory that the other reads or writes.
  bool conflicts_with(const Footprint& other) const {
    const auto overlap = [](const std::array<Region, 2>& some,
                            const std::array<Region, 2>& others) {
      return std::ranges::any_of(some, [&](const Region& region) {
        return region.overlaps(others[0]) || region.overlaps(others[1]);
      });
    };
    return overlap(written, other.written) || overlap(written, other.read) ||
           overlap(read, other.written);
  }

  template <class Visitor>
  void for_each_pool(Visitor visit) const {
    for (const Region& region : {written[0], written[1], read[0], read[1]}) {
      if (region.bytes > 0) visit(region.pool);
    }
  }
};

}  // namespace offblas
