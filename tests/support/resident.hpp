#pragma once

#include <sys/mman.h>

#include "problem/matrix_view.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {

// Whether this kernel and its filters let a process watch its memory for writes.
bool can_watch_writes();

#define SKIP_UNLESS_WRITES_CAN_BE_WATCHED() \
  if (!can_watch_writes()) SKIP_FOR_LACK_OF("Linux 6.7, with userfaultfd allowed")

// The rest is for the child of a Sandbox.

// How many of this process's calls have read a resident matrix.
int resident_calls();

// The device memory that this process's resident matrices take in its shared worker.
Index resident_device_bytes();

// Call offblas_constant_begin and offblas_constant_end.
void vouch_for(const void* data, std::size_t bytes);
void stop_vouching_for(const void* data, std::size_t bytes);

// A dgemv's matrix of small integers, in memory that the test provides. Its products are exact, so
// one stale element shows.
struct IntegerMatrix {
  // A matrix of this order has just over the 1 MiB from which OFFBLAS_MODE=device keeps it.
  static constexpr Index kOrder = 370, kBytes = kOrder * kOrder * sizeof(double);

  // Fills a matrix at `memory` with nonzero values.
  IntegerMatrix(void* memory, Random& random, Index row_count = kOrder, Index col_count = kOrder);

  double& at(Index row, Index col) const { return data[row + col * ld]; }
  IntegerMatrix block(Range part_rows, Range part_cols) const;
  void fill(Random& random) const;

  // Multiplies the matrix or its transpose by a random vector, and expects what the memory now
  // holds.
  void expect_fresh_product(Random& random) const;
  // Does that, and returns whether the call was resident.
  bool is_resident(Random& random) const;
  // Expects that the matrix is resident at its third use from now.
  void make_resident(Random& random) const;

  double* data;
  Index rows, cols, ld;
};

// Maps fresh pages, at `address` if one is given.
std::byte* map_pages(Index bytes, void* address = nullptr, int flags = MAP_PRIVATE | MAP_ANONYMOUS,
                     int file = -1);

// Whether this process has a descriptor open whose target contains `kind`, such as "userfaultfd".
bool has_descriptor_of(const std::string& kind);

}  // namespace offblas::test
