#pragma once

#include "offload/protocol/commands.hpp"

namespace offblas {

// The device memory that a command touches. Unused entries are empty.
struct Footprint {
  std::array<Region, 2> written{}, read{};

  bool conflicts_with(const Footprint& other) const;
};

Footprint footprint_of(const Command& command);

}  // namespace offblas
