#pragma once

#include "offload/protocol/device_matrix.hpp"

namespace offblas {

// The smallest region that holds both of two regions in one pool. A command that writes more than
// two regions joins some by this, since a Footprint has room for only two.
inline Region hull(const Region& one, const Region& other) {
  const Index begin = std::min(one.offset, other.offset);
  return {one.pool, begin, std::max(one.offset + one.bytes, other.offset + other.bytes) - begin};
}

// The regions of device memory that a command writes and reads. The worker compares footprints to
// find the commands that may run at the same time. Unused entries have a size of zero.
struct Footprint {
  std::array<Region, 2> written{}, read{};

  // Whether either of the two commands writes memory that the other reads or writes, in which case
  // they must run in order.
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

  // Calls `visit` with the pool (device buffer) of each region in use. A pool may come up
  // repeatedly.
  template <class Visitor>
  void for_each_pool(Visitor visit) const {
    for (const Region& region : {written[0], written[1], read[0], read[1]}) {
      if (region.bytes > 0) visit(region.pool);
    }
  }
};

}  // namespace offblas
