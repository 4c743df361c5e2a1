#pragma once

#include "offload/protocol/commands.hpp"

namespace offblas {

// Receives the steps of a schedule. The pipeline runs them; recovery replays them to learn what is
// left; tests count them.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const MatrixView& from, const Region& to) = 0;
  virtual void run(const Command& command) = 0;

  // Delivers a block of `problem.c`. `from` holds all of its value but beta * c.
  virtual void download(const Region& from, const Problem& problem, const Block& block) = 0;
};

}  // namespace offblas
