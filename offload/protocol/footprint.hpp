#pragma once

#include "offload/protocol/commands.hpp"

namespace offblas {

// The device memory that a command touches. Unused entries are empty.
struct Footprint {
  std::array<Region, 2> written{}, read{};

  bool conflicts_with(const Footprint& other) const;

  template <class Visitor>
  void for_each_pool(Visitor visit) const {
    for (const Region& region : {written[0], written[1], read[0], read[1]}) {
      if (region.bytes > 0) visit(region.pool);
    }
  }
};

Footprint footprint_of(const Command& command);

}  // namespace offblas
