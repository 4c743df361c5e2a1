#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "offload/protocol/board.hpp"
#include "offload/protocol/doorbell.hpp"

namespace offblas {

// Shares out a device's memory, whose size is on the board. Any thread may call.
class MemoryBudget {
 public:
  explicit MemoryBudget(const Board& board) : board_(board) {}

  // Whether a session between calls should give its memory up.
  bool is_short() const { return waiting_ != 0; }

  // One session's part. `bell` wakes its thread.
  class Share {
   public:
    Share(MemoryBudget& budget, Board::Client& entry, Doorbell& bell);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // False if there is no room. Shrinking always succeeds.
    bool resize(Index bytes);

    // The same, after the sessions that are between calls have given up theirs. It never waits for
    // a call to end, since that client may have been stopped.
    bool reclaim_and_resize(Index bytes);

   private:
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
  std::atomic<int> waiting_ = 0;
};

}  // namespace offblas
