#pragma once

#include "offload/device_blas/resident/resident_copy.hpp"
#include "offload/transport/pipeline.hpp"

namespace offblas {

// The resident matrices that one session has in its worker. Each occupies a slot, which has a
// device buffer of its own. The worker may evict them between calls, and they are all lost with the
// session.
class ResidentSlots {
 public:
  ResidentSlots(Pipeline& pipeline, const Channel& channel)
      : pipeline_(pipeline), channel_(channel) {}
  ResidentSlots(const ResidentSlots&) = delete;
  ResidentSlots& operator=(const ResidentSlots&) = delete;
  ~ResidentSlots();

  // Gives up the copies that the worker has evicted, and frees the slots of all that are given up.
  // Call this within the session's turn, before any copy is used.
  void free_lost();

  // Gives up the least recently used copies, other than those of `operands`, until the rest take at
  // most `most_bytes` and there are slots for all of `operands`.
  void make_room(std::span<const ResidentOperand> operands, Index most_bytes);

  // Uploads a matrix into a free slot, and waits until it has arrived. Returns false if the worker
  // has no room for it.
  bool upload(const std::shared_ptr<ResidentCopy>& copy, const DeviceLimits& limits);

 private:
  struct Slot {
    std::shared_ptr<ResidentCopy> copy;
    Index last_use = 0;  // The value of `uses_` at the copy's last use.
  };

  Pipeline& pipeline_;
  const Channel& channel_;
  std::array<Slot, kResidentSlots> slots_{};
  Index uses_ = 0;
};

}  // namespace offblas
