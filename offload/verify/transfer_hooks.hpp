#pragma once

#include <functional>

#include "heuristics/value_limits.hpp"
#include "offload/verify/verdict.hpp"

namespace offblas {

// What the copy threads call while a transfer's data is in their cache. Many call at once, and
// none of these may throw. Places count in the transfer's lines, which are its columns.

// Adds up the elements of a transfer as they pass.
class Tap {
 public:
  virtual ~Tap() = default;

  // Has a line copied, and so brought into the nearest caches. It comes before the line is read.
  using Fetch = std::function<void(Index line)>;

  // `values` has a stride of one down its columns, and lies at `place`.
  virtual void add(const MatrixView& values, const Block& place, const Fetch& fetch) = 0;

  // Such a sum is as long as a line, so a thread should have the same part of many lines.
  virtual bool adds_lines_together() const { return false; }
};

// Judges a download, window by window. A window is some whole lines, and stays in the ring until
// it has been judged.
class DownloadCheck : public Tap {
 public:
  struct Window {
    Range lines;
    MatrixView values;

    // Wait until all earlier windows have been added up, or have been written. They return false if
    // one was not accepted.
    std::function<bool()> await_earlier_sums, await_earlier_writes;
  };

  // With a problem, `begin` comes first. It has the magnitudes of all that the device had by the
  // time of this download.
  virtual const Problem* problem() const { return nullptr; }
  virtual void begin(const OperandMagnitudes& /*inputs*/, bool /*flushes_subnormals*/) {}

  // The window that begins at this line. `wanted` lines would suit one thread.
  virtual Range window_from(Index line, Index wanted) const = 0;

  // Whether the host could redo a window that was written before it was judged.
  virtual bool may_write_first() const { return false; }

  // After all its lines have been added.
  virtual Verdict judge(const Window& window) = 0;
};

// How a transfer's lines lie in a matrix.
struct LineLayout {
  Block block;
  bool lines_are_rows;
  bool is_backward = false;  // The first line is the block's last.

  Index first_along() const { return (lines_are_rows ? block.cols : block.rows).begin; }
  Index index_of_line(Index line) const {
    const Range& lines = lines_are_rows ? block.rows : block.cols;
    return is_backward ? lines.end - 1 - line : lines.begin + line;
  }
  // How many lines from this one on lie in `group`, which it does.
  Index lines_left_in(Range group, Index line) const {
    return is_backward ? index_of_line(line) + 1 - group.begin : group.end - index_of_line(line);
  }
  LineLayout transposed() const { return {block.transposed(), !lines_are_rows, is_backward}; }
};

}  // namespace offblas
