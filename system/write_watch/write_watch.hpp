#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "system/write_watch/obstacles.hpp"

namespace offblas {

// Proves that a range of the program's memory is as it was when the watch began. Nothing else in
// offblas knows how. The proof rests either on the kernel's write protection, or on the program's
// own promise. docs/resident.md lists the ways in which memory can change, and how each is seen.
// Any thread may call. Ranges are byte addresses.
class WriteWatch {
 public:
  static std::variant<std::unique_ptr<WriteWatch>, WatchObstacle> begin(Range bytes);

  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch();

  // Runs `body` for each index below `turns`, perhaps on several threads.
  using ParallelLoop = std::function<void(Index turns, const std::function<void(Index)>& body)>;

  // Whether `part` of the watched range is proved unchanged. The part must be readable. A scan of
  // many small pages can take longer than a GPU needs to read them, and is then shared by `loop`.
  bool is_unchanged(Range part, const ParallelLoop& loop) const;

  // Whether the watch has ended or could never again give a proof for its whole range. This
  // function reads none of the watched memory, which may be gone.
  bool is_broken() const;

  // Lifts the write protection, which makes the program's first write to each page slow. No proof
  // succeeds afterwards.
  void end();

  // Whether the proof is the program's own promise.
  bool is_promised() const { return promise_ != nullptr; }

  // The program promises not to change or free `bytes` until it withdraws the promise for the
  // same range. Promises may nest and overlap.
  static void promise(Range bytes);
  static void withdraw_promise(Range bytes);
  static bool has_promise_for(Range bytes);

  // Forgets all watches and promises in a forked child, whose inherited descriptors describe the
  // parent's memory. The inherited WriteWatch objects must never be used or destroyed.
  static void reset_in_child();

 private:
  struct Promise;
  struct Registry;
  static Registry& registry();

  explicit WriteWatch(Range bytes);
  std::optional<WatchObstacle> protect();
  void for_each_unshared_run(const std::function<void(Range)>& visit) const;
  bool are_pages_untouched(Range pages) const;
  void end_while_locked();

  const Range bytes_;
  // The whole pages inside `bytes_`. The partial pages at both ends also hold other data, which
  // changes by itself, so their bytes are kept in `head_` and `tail_` and compared instead.
  const Range pages_;
  std::vector<std::byte> head_, tail_;
  std::shared_ptr<const Promise> promise_;
  const pid_t process_;
  Seconds scan_seconds_ = 0;  // How long one thread took to scan all pages.
  std::atomic<bool> has_ended_ = false;
};

}  // namespace offblas
