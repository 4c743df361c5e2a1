#pragma once

#include <deque>
#include <thread>

#include "offload/protocol/doorbell.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Threads that share one strided copy after another with their caller. Each keeps its part of the
// elements from call to call, so their cache lines and pages stay with it.
class CopyTeam {
 public:
  CopyTeam() = default;
  CopyTeam(const CopyTeam&) = delete;
  CopyTeam& operator=(const CopyTeam&) = delete;
  ~CopyTeam();

  // For one caller at a time, which is one of the threads. It makes do with those that can be
  // started, and takes over from any that is not running.
  void copy(const MatrixView& from, const MatrixView& to, int threads);

 private:
  enum class Part : std::uint8_t { done, open, taken, dismissed };

  struct Member {
    alignas(64) std::atomic<Part> part = Part::done;
    alignas(64) std::atomic<bool> is_asleep = false;
    Doorbell bell;
    std::thread thread;
  };

  void grow(int members);
  void serve(Member& member, int index);
  void copy_part(int index) const;

  // Returns once no member writes. Parts that are still open are copied, or dropped.
  void close(bool copies);

  struct alignas(64) {
    MatrixView from, to;
    int threads = 1;
  } job_;
  std::deque<Member> members_;
  bool can_grow_ = true;
};

}  // namespace offblas
