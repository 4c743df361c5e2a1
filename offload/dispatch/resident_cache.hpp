#pragma once

#include <condition_variable>
#include <deque>
#include <list>

#include "heuristics/residency_policy.hpp"
#include "offload/device_blas/resident/resident_copy.hpp"
#include "offload/dispatch/element_samples.hpp"

namespace offblas {

// Remembers the large operands of a process's recent calls: which keep coming back unchanged, which
// are being watched, and which have a copy on the device. Any thread may call.
//
// While any matrix is watched, a background thread looks at the watches now and then. A program's
// first write to each protected page is slow, so that thread lifts the protection of the whole
// matrix soon after the writing begins. It also has the copies freed whose source has changed, has
// gone or is no longer used.
class ResidentCache {
  struct Entry;

 public:
  // `free_lost_copies` frees the device memory of the copies that have been given up. It returns
  // false if the device is busy, and is then called again later.
  explicit ResidentCache(std::function<bool()> free_lost_copies)
      : free_lost_copies_(std::move(free_lost_copies)) {}

  // What is known of one operand of a call.
  struct Use {
    std::shared_ptr<Entry> entry;
    Index count = 0;  // Of the calls, this one included, that seem to have passed the same matrix.
    std::shared_ptr<ResidentCopy> copy{};     // Set if the call is to read a copy on the device.
    std::optional<WatchObstacle> obstacle{};  // Why the last watch of the matrix could not begin.
    // The view is a block of the copy that no recent call has passed, so it has no probe sums yet.
    bool is_new_block = false;
  };

  // Counts a use of `view`, which is a matrix or a block of one that has a copy. This function
  // reads a few of the view's elements.
  Use note_use(const MatrixView& view);

  // Takes the step that is due for a matrix that has no copy on the device yet, and would gain from
  // one: it begins the watch, or sets `use.copy` so that the call makes the upload. The watch ends
  // if no call wants the matrix for `idle` seconds.
  void advance(Use& use, ResidentGain gain, Mode mode, Seconds idle);

 private:
  struct Entry {
    MatrixView lines;
    ReuseHistory history{};
    ElementSamples samples{};
    std::shared_ptr<ResidentCopy> copy{};  // Set while the matrix is watched.
    std::optional<WatchObstacle> obstacle{};
    std::deque<MatrixView> recent_blocks{};  // Those that calls have passed, the newest first.
    Seconds watched_since = 0, last_wanted = 0, idle = 0;
  };

  std::shared_ptr<Entry> entry_for(const MatrixView& view);
  void begin_watch(Entry& entry, const ResidentGain& gain);
  // Forgets the matrix's contents, and gives up any watch and copy.
  void restart(Entry& entry);
  void look_after_watches() noexcept;

  const std::function<bool()> free_lost_copies_;
  std::mutex mutex_;                           // Guards all the members below, and the entries.
  std::list<std::shared_ptr<Entry>> entries_;  // The most recently used first.
  std::condition_variable news_;               // Wakes the background thread.
  // How long it took to begin the last watch. That time grows with the number of the process's
  // mappings and descriptors, which the cost model does not know.
  Seconds last_watch_seconds_ = 0;
  bool has_thread_ = false;
  bool has_copies_to_free_ = false;
};

}  // namespace offblas
