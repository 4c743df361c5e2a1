#pragma once

#include "offload/transport/copy_threads.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Spreads one strided copy after another over copy threads and their caller. Each thread keeps its
// part of the elements from call to call, so that their cache lines and pages stay with its core.
class SpreadCopy {
 public:
  // The caller counts among the threads.
  explicit SpreadCopy(int most_threads);

  int most_threads() const { return static_cast<int>(parts_.size()); }

  // Serves one caller at a time, which takes over the part of any thread that is not running.
  void copy(const MatrixView& from, const MatrixView& to, int threads);

 private:
  enum class Status : std::uint8_t { done, open, taken };
  struct alignas(64) Part : std::atomic<Status> {};

  bool claim(int part, Status next);
  void copy_part(int part) const;

  // Returns once no thread writes. The parts that are still open are copied, or else dropped.
  void close(bool copies_open_parts);

  MatrixView from_, to_;
  int thread_count_ = 1;
  std::vector<Part> parts_;
  alignas(64) Doorbell bell_;
  CopyThreads threads_;
};

}  // namespace offblas
