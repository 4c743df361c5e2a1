#pragma once

#include <list>

#include "offload/verify/operand_sums.hpp"

namespace offblas {

// The probe sums y' * M of a resident matrix, which are kept from call to call. They come from the
// caller's memory and never from the device, so a check with them also finds a damaged copy. Each
// view of the matrix that calls use, such as its transpose or a block, has sums of its own.
class KeptSums {
 public:
  static constexpr std::size_t kMostViews = 1024;

  struct Entry {
    std::vector<Index> bounds;  // Of the groups of the probe vector.
    std::shared_ptr<Probe> probe;
    std::shared_ptr<OperandSums> sums;
  };

  // Returns the sums of `view` for a probe vector with these groups. If they are not kept yet, the
  // copy threads of `steps` take them now, which lasts about as long as a gemv on the host.
  const Entry& of(const MatrixView& view, const std::vector<Index>& bounds, Steps& steps);

 private:
  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace offblas
