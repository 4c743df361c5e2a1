#pragma once

#include "offload/transport/copy_threads.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Copies strided vectors in parallel on the host, dividing each among a pool of threads and the
// calling thread. Each thread gets the same part of the elements from call to call, so that those
// cache lines and pages stay with its core.
class SpreadCopy {
 public:
  // `most_threads` includes the calling thread, so one fewer is started.
  explicit SpreadCopy(int most_threads);

  int most_threads() const { return static_cast<int>(parts_.size()); }

  // Copies the one-column matrix `from` to `to` on `threads` threads. Only one caller may use this
  // at a time. The caller itself copies the part of any thread that has not started in time.
  void copy(const MatrixView& from, const MatrixView& to, int threads);

 private:
  // The state of one thread's part of a copy: `open` until a thread claims it, then `taken` while
  // that thread copies, and `done` otherwise.
  enum class Status : std::uint8_t { done, open, taken };

  // Each part's status has its own cache line, to avoid false sharing.
  struct alignas(64) Part : std::atomic<Status> {};

  // Atomically changes a part's status from `open` to `next`. Returns false if the part was not
  // open.
  bool claim(int part, Status next);
  Range rows_of(int part) const;
  // The rows of a part in whichever of the two vectors has the wider stride.
  MatrixView strided_part(int part) const;
  void copy_part(int part) const;

  // Returns once no other thread is writing. Parts that no thread has claimed are copied here if
  // `copies_open_parts`, and are otherwise dropped.
  void finish_parts(bool copies_open_parts);

  MatrixView from_, to_;
  int thread_count_ = 1;
  std::vector<Part> parts_;
  alignas(64) Doorbell bell_;
  CopyThreads threads_;
};

}  // namespace offblas
