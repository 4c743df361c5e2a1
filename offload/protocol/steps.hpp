#pragma once

#include <stdexcept>

#include "offload/protocol/commands.hpp"

namespace offblas {

// A block of `problem.c`, with all of its value but beta * c.
struct Delivery {
  Block block, sample;
  DeviceMatrix sample_values;  // Their offset counts from the start of the download.
  std::int64_t alarm = 0;      // If it is not zero: the tag that says that a value is not finite.
};

enum class Order : bool { forward, backward };

// One matrix passing through a stream, where its columns lie end to end. What it does not store
// keeps its place there, but is never read or written in the caller's memory.
struct Transfer {
  MatrixView lines;                // Turned so that its columns follow the caller's memory.
  Scalar beta = 0;                 // A download adds this multiple of what was there.
  bool keeps_lines_whole = false;  // However long they are.
  Order order = Order::forward;    // Of the columns.
  bool is_callers = true;          // An operand or a result, and not pivots or a sample.
};

// Receives the steps of a call. The pipeline runs them; recovery replays them to learn what is
// left; a dry run prices them.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const Transfer& from, const Region& to) = 0;
  virtual void run(const Command& command) = 0;

  // A tile that is checked on its way.
  virtual void download(const Region& from, const Problem& problem, const Delivery& tile) = 0;

  // A download without a check.
  virtual void fetch(const Region& /*from*/, const Transfer& /*to*/) {}

  // Waits for every step so far.
  virtual void finish() {}

  // A tile does not fit in the pool that its plan has provided.
  virtual void exceed_plan() { throw std::logic_error("a tile is larger than its plan allows"); }

  // A download up to this long arrives in one go, so its sample need not travel ahead of it.
  virtual Index whole_download_bytes() const { return 0; }
};

}  // namespace offblas
