#pragma once

#include "offload/verify/kept_sums.hpp"
#include "system/write_watch/write_watch.hpp"

namespace offblas {

// Where `view` lies in the column-major `lines`, as a block of `view.by_columns()`'s size. Returns
// nothing unless every element that the view stores is one that `lines` stores.
std::optional<Block> place_within(const MatrixView& lines, const MatrixView& view);

// The addresses from a matrix's first stored element to its last. A unit triangle's corners are
// left out, since a call promises not to read them.
Range stored_addresses(const MatrixView& view);

// One of the caller's matrices that is being watched, with its copy on the device once a call has
// uploaded that. Any thread may use the members up to `upload_seconds`, and only the thread whose
// turn it is on the device may use the rest.
struct ResidentCopy {
  ResidentCopy(const MatrixView& stored, std::unique_ptr<WriteWatch> its_watch)
      : lines(stored), watch(std::move(its_watch)) {}

  // Gives up the copy for good, and lifts the write protection of the caller's memory. The device
  // memory is released in a later turn.
  void give_up() {
    is_lost = true;
    watch->end();
  }

  const MatrixView lines;  // The caller's memory, as `stored_lines` describes it.
  const std::unique_ptr<WriteWatch> watch;
  std::atomic<bool> is_lost = false, is_on_device = false;
  std::atomic<Seconds> upload_seconds = 0;

  // The device's view of a matrix that lies within `lines`, with the same transposition and shape.
  DeviceMatrix locate(const MatrixView& view) const;

  DeviceMatrix on_device{};
  Magnitudes magnitudes{};
  KeptSums sums;
  // The last diagonal that was found fit to divide by. Reading it anew would delay every solve.
  MatrixView checked_diagonal{};
};

// One operand of a call, and the copy that holds it. `copy` is null if the operand is not resident.
struct ResidentOperand {
  MatrixView view{};
  std::shared_ptr<ResidentCopy> copy{};
};

}  // namespace offblas
