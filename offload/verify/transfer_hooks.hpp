#pragma once

#include <functional>

#include "heuristics/value_limits.hpp"
#include "offload/verify/verdict.hpp"

namespace offblas {

// The interfaces that the copy threads call while a transfer's data is in their cache. Many threads
// call them at once, and no implementation may throw. A transfer is a sequence of lines: the
// matrix's columns or rows, whichever are contiguous. Here a line is always presented as a column.

// A hook on an upload or download that sums the elements for the result check while a copy thread
// has them in cache.
class Tap {
 public:
  virtual ~Tap() = default;

  // A tap calls this function before it reads a line (a contiguous column or row). The call has
  // that line copied, which brings it into the nearest caches.
  using Fetch = std::function<void(Index line)>;

  // Sums one chunk of the transfer. `values` holds the chunk with one contiguous line in each
  // column. `place.cols` are the numbers of those lines in the transfer, and `place.rows` the
  // positions within each line.
  virtual void add(const MatrixView& values, const Block& place, const Fetch& fetch) = 0;

  // Whether the tap adds lines to each other element by element, so that its result is as long as a
  // line. A chunk should then hold the same short part of many lines, and not a few whole lines.
  virtual bool adds_lines_together() const { return false; }
};

// A tap that also judges the download, one window at a time. A window is a run of whole lines
// (contiguous columns or rows) that stays in the ring buffer until it has been judged.
class DownloadCheck : public Tap {
 public:
  // The lines to be judged, with their downloaded values: one line in each column.
  struct Window {
    Range lines;
    MatrixView values;

    // These functions wait until all earlier windows have been summed, or have been written to the
    // caller's memory. Each returns false if an earlier window was rejected.
    std::function<bool()> await_earlier_sums, await_earlier_writes;
  };

  // The BLAS problem whose result is checked, or null for a check that needs no `begin`.
  virtual const Problem* problem() const { return nullptr; }

  // Called before the first `add`, if `problem` is not null. `inputs` is the range of absolute
  // values in all the operands that were uploaded before this download.
  virtual void begin(const OperandMagnitudes& /*inputs*/, bool /*flushes_subnormals*/) {}

  // Chooses the lines of the window that begins at `line`. `wanted` is the number of lines that
  // would suit one copy thread.
  virtual Range window_from(Index line, Index wanted) const = 0;

  // Whether a window may be written to the caller's memory before it is judged. That is safe if the
  // host could recompute the result without the values that were overwritten.
  virtual bool may_write_first() const { return false; }

  // Judges a window, once all its lines have passed through `add`.
  virtual Verdict judge(const Window& window) = 0;
};

// Maps the lines of a transfer to the matrix that they come from. The transfer holds `block` of the
// matrix, and sends it either column by column or row by row.
struct LineLayout {
  Block block;
  bool lines_are_rows;

  // Whether the lines are sent in reverse, starting with the block's last column or row.
  bool is_backward = false;

  // The matrix indices that run within each line: row indices if the lines are columns, and
  // otherwise column indices.
  Range along() const { return lines_are_rows ? block.cols : block.rows; }

  // The matrix indices of the lines themselves.
  Range lines() const { return lines_are_rows ? block.rows : block.cols; }

  // The matrix's column or row index of the transfer's line number `line`.
  Index index_of_line(Index line) const {
    return is_backward ? lines().end - 1 - line : lines().begin + line;
  }

  // How many of the transfer's lines, starting with `line`, lie in the range of matrix indices
  // `group`. The line itself must lie in that range.
  Index lines_left_in(Range group, Index line) const {
    return is_backward ? index_of_line(line) + 1 - group.begin : group.end - index_of_line(line);
  }
  LineLayout transposed() const { return {block.transposed(), !lines_are_rows, is_backward}; }
};

}  // namespace offblas
