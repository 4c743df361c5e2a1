#pragma once

#include <stdexcept>

#include "offload/protocol/commands.hpp"

namespace offblas {

// A block of `problem.c`, with all of its value but beta * c.
struct Delivery {
  Block block, sample;
  DeviceView sample_values;  // Their offset counts from the start of the download.
  std::int64_t alarm = 0;    // If it is not zero: the tag that says that a value is not finite.
};

// Receives the steps of a schedule. The pipeline runs them; recovery replays them to learn what is
// left; tests count them.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const MatrixView& from, const Region& to) = 0;
  virtual void run(const Command& command) = 0;

  virtual void download(const Region& from, const Problem& problem, const Delivery& tile) = 0;

  // A tile does not fit in the pool that its plan has provided.
  virtual void exceed_plan() { throw std::logic_error("a tile is larger than its plan allows"); }

  // A download up to this long arrives in one go, so its sample need not travel ahead of it.
  virtual Index whole_download_bytes() const { return 0; }
};

}  // namespace offblas
