#pragma once

#include "offload/transport/copy_threads.hpp"
#include "offload/transport/first_touch.hpp"

namespace offblas {

// NumPy transposes a matrix into a block that it has just allocated, by one strided ?copy for each
// column. Most of that time goes to the block's page faults, on which the threads that share a copy
// wait for each other. This class recognises such a series of copies, asks for huge pages in its
// block, and has threads of its own allocate the next few of them while the series goes on.
//
// It acts only on a block that malloc has mapped by itself, and that the series is about to fill a
// good part of. The request for huge pages therefore ends when the block is freed, and never
// reaches the rest of the program's heap. No byte of the block is changed.
class PagesAhead {
 public:
  // The threads allocate at most this far beyond the column that is being copied.
  static constexpr Index kLeadBytes = 4 * kHugePageBytes;

  // Notes a copy of one column that is about to be made. Returns true if this copy shows that a
  // series has begun to fill a block, and the caller should then call `begin`. Only one thread may
  // call these functions at a time.
  bool note(const MatrixView& from, const MatrixView& to);

  // Asks for huge pages in the block that `note` has just recognised, and has up to `most_threads`
  // threads allocate them.
  void begin(int most_threads);

  // Whether threads are allocating pages for the present series.
  bool is_allocating() const { return is_allocating_; }

 private:
  // Allocates the next huge page, if that is within the lead. The threads call this.
  bool allocate_next();

  // Where the present run of adjacent columns began, and where its next copy would read and write.
  std::byte* first_column_ = nullptr;
  const std::byte *next_from_ = nullptr, *next_to_ = nullptr;
  Index columns_ = 0;           // The copies in the present run.
  std::span<std::byte> block_;  // The mapping that the series writes to.
  Index expected_bytes_ = 0;    // How much of it the series is expected to write.
  bool is_allocating_ = false;  // Whether the threads work for the present series.

  // The next huge page to allocate, and the address before which the threads must stop.
  std::atomic<std::byte*> next_page_ = nullptr, limit_ = nullptr;
  Doorbell bell_;
  CopyThreads* threads_ = nullptr;  // Never destroyed, since exit handlers may still copy.
};

}  // namespace offblas
