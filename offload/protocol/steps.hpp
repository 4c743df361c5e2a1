#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "offload/protocol/commands.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

class Tap;
class DownloadCheck;

// A Tap observes the elements of a transfer while they are being copied, and accumulates the sums
// with which the device's result is checked.
using Taps = std::vector<std::shared_ptr<Tap>>;

// The order in which a transfer goes through the columns of a matrix.
enum class Order : bool { forward, backward };

// Computes column `col` of a matrix that is uploaded without ever being stored in host memory, and
// writes the column to `to`. The function may run on any copy thread, and must not throw.
using Generator = std::function<void(Index col, const MatrixView& to)>;

// Describes one matrix to upload or download. In the byte stream between host and device, the
// matrix's columns follow each other without gaps. The unstored half of a triangular or symmetric
// matrix takes up space in the stream too, but is never read or written in the caller's memory.
struct Transfer {
  // The matrix in host memory, transposed if necessary so that its columns run along the memory.
  MatrixView lines;

  // Downloads only: the host matrix becomes the downloaded values plus beta times its old values.
  Scalar beta = 0;

  // Whether the first column or the last is transferred first.
  Order order = Order::forward;

  // True for an operand or result in the calling program's memory. False for the library's own
  // data, such as pivots or the random vectors that check a result.
  bool is_caller_data = true;

  // Uploads only: the observers that sum the elements as they are copied, for checking the result.
  Taps taps{};

  // Downloads only: the check, if any, that the downloaded data must pass.
  std::shared_ptr<DownloadCheck> check{};

  // Uploads only: produces the columns when `lines` has no address.
  Generator generator{};

  // Keeps the memory of `lines` alive during the transfer, if the library has allocated it.
  std::shared_ptr<const void> owner{};
};

// The receiver of the uploads, device commands and downloads that make up an offloaded call.
// Pipeline overrides these functions to execute the steps. Fault recovery overrides them to learn
// which parts of the result a failed call has not written. The base class does nothing, and serves
// for dry runs, which only measure a call's memory and cost.
class Steps {
 public:
  virtual ~Steps() = default;

  virtual void upload(const Transfer& /*from*/, const Region& /*to*/) {}
  virtual void run(const Command& /*command*/) {}

  // Copies device memory to a host matrix. The columns of `to.lines` are written whole and in
  // order.
  virtual void download(const Region& /*from*/, const Transfer& /*to*/) {}

  // `download_ticket` returns a number that stands for all the downloads requested so far, and
  // `await_download` blocks until those have arrived. Later steps keep running during the wait.
  virtual Index download_ticket() const { return 0; }
  virtual void await_download(Index /*ticket*/) { throw std::logic_error("a dry run has no data"); }

  // Waits until the uploads have read the caller's operands, and returns the range of their
  // elements' absolute values.
  virtual Magnitudes await_inputs() { return {}; }

  // Reads a matrix in the caller's memory, and returns whether it is the identity. Always false in
  // a dry run, which must not read data.
  virtual bool is_identity(const MatrixView& /*matrix*/) { return false; }

  // A parallel loop: runs `body` for each index below `turns` on the copy threads, and returns when
  // all have finished. The body must not throw.
  virtual void for_each(Index /*turns*/, const std::function<void(Index)>& /*body*/) {}

  // Called after each download of a product's result, to say which block of `problem.c` the
  // download writes.
  virtual void note_tile(const Problem& /*problem*/, const Block& /*block*/) {}

  // Called when the call tries to allocate more device memory than was planned and reserved for it.
  virtual void exceed_plan() {
    throw std::logic_error("a call needs more memory than its plan has");
  }

  // The most bytes of a download that can be held back, unwritten, until they have passed their
  // check. Zero in a dry run, where nothing is checked.
  virtual Index window_bytes() const { return 0; }
};

}  // namespace offblas
