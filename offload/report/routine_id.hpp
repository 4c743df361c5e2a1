#pragma once

#include <cstddef>

namespace offblas {

// Identifies a routine in one precision, such as dgemm, in the report and the log.
struct RoutineId {
  // The upper bound on `index`, which sets the size of the per-routine tables of counters.
  static constexpr std::size_t kLimit = 640;

  std::size_t index;
  const char* name;
  // True for level 1, and for the level 2 routines with a banded or packed matrix.
  bool is_vector_routine = false;
};

}  // namespace offblas
