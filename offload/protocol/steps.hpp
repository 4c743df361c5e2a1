#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "offload/protocol/commands.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

class Tap;
class DownloadCheck;

using Taps = std::vector<std::shared_ptr<Tap>>;

enum class Order : bool { forward, backward };

// Writes one column of a matrix that lies nowhere in memory. It runs on any copy thread, and must
// not throw.
using Generator = std::function<void(Index col, const MatrixView& to)>;

// One matrix passing through a stream, where its columns lie end to end. What it does not store
// keeps its place there, but is never read or written in the caller's memory.
struct Transfer {
  MatrixView lines;              // Turned so that its columns follow the caller's memory.
  Scalar beta = 0;               // A download adds this multiple of what was there.
  Order order = Order::forward;  // Of the columns.
  bool is_callers = true;        // An operand or a result, and not pivots or a probe.
  Taps taps{};                   // Of an upload.
  std::shared_ptr<DownloadCheck> check{};
  Generator generator{};                // Of an upload whose `lines` have no address.
  std::shared_ptr<const void> owner{};  // Keeps `lines` alive if they are not the caller's memory.
};

// Receives the steps of a call. The pipeline overrides these functions to run the steps, and
// recovery to learn what a failed call has left. This base class moves no data, as a dry run needs.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const Transfer& /*from*/, const Region& /*to*/) {}
  virtual void run(const Command& /*command*/) {}

  // A download writes whole lines, in order.
  virtual void download(const Region& /*from*/, const Transfer& /*to*/) {}

  // A ticket for all downloads so far, and the wait for them. Later steps go on meanwhile.
  virtual Index download_ticket() const { return 0; }
  virtual void await_download(Index /*ticket*/) { throw std::logic_error("a dry run has no data"); }

  // Waits until the caller's operands have been read, and returns the sizes of their elements.
  virtual Magnitudes await_inputs() { return {}; }

  // Reads the caller's matrix. False if no data moves.
  virtual bool is_identity(const MatrixView& /*matrix*/) { return false; }

  // Shares a loop among the copy threads, and waits for it. The body must not throw.
  virtual void for_each(Index /*turns*/, const std::function<void(Index)>& /*body*/) {}

  // Follows the download of a block of `problem.c`.
  virtual void note_tile(const Problem& /*problem*/, const Block& /*block*/) {}

  // The call has asked its arena for more device memory than its plan provides.
  virtual void exceed_plan() {
    throw std::logic_error("a call needs more memory than its plan has");
  }

  // How much of a download can wait for its check. Zero if no data moves, so none is checked.
  virtual Index window_bytes() const { return 0; }
};

}  // namespace offblas
