#pragma once

#include "offload/protocol/commands.hpp"

namespace offblas {

// A block of `problem.c`, with all of its value but beta * c. Its sample travels ahead of it.
struct Delivery {
  Block block, sample;
};

// Receives the steps of a schedule. The pipeline runs them; recovery replays them to learn what is
// left; tests count them.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const MatrixView& from, const Region& to) = 0;
  virtual void run(const Command& command) = 0;

  virtual void download(const Region& from, const Problem& problem, const Delivery& tile) = 0;
};

}  // namespace offblas
