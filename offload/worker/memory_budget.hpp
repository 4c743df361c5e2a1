#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "offload/protocol/board.hpp"
#include "offload/protocol/doorbell.hpp"

namespace offblas {

// Divides a device's memory among the worker's clients. The total, and the amount that each client
// holds, are kept on the shared status board. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(const Board& board) : board_(board) {}

  // Whether some client is waiting for device memory, in which case clients that are between calls
  // should free theirs.
  bool is_short() const { return waiting_ != 0; }

  // One client's part of the budget, which is returned on destruction. Ringing `bell` wakes the
  // thread that serves the client, so that the thread can free the client's memory.
  class Share {
   public:
    Share(MemoryBudget& budget, Board::Client& entry, Doorbell& bell);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Sets the client's share to `bytes`. Returns false, and changes nothing, if the budget has no
    // room for that. Shrinking always succeeds.
    bool resize(Index bytes);

    // Records how much of the share holds resident matrices.
    void set_resident(Index bytes) { entry_.resident_bytes = bytes; }

    // Resizes as `resize` does, after waiting up to a second for the clients that are between calls
    // to free their memory. It never waits for a call to end, since that call's client may be
    // stopped.
    bool reclaim_and_resize(Index bytes);

   private:
    // Whether a share of `bytes` fits beside the other clients' shares. Unless `counts_idle` is
    // set, the memory of clients that are between calls is regarded as free, and so are all
    // resident matrices.
    bool fits(Index bytes, bool counts_idle) const;

    MemoryBudget& budget_;
    Board::Client& entry_;
    Doorbell& bell_;
  };

 private:
  const Board& board_;
  std::mutex mutex_;
  std::condition_variable shrunk_;
  std::vector<const Share*> shares_;
  std::atomic<int> waiting_ = 0;  // How many clients are waiting in reclaim_and_resize.
};

}  // namespace offblas
