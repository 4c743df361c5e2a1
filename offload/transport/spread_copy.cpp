#include "offload/transport/spread_copy.hpp"

#include <cstring>

#include "offload/protocol/spin_lock.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// An idle thread polls for 200 microseconds before it sleeps, which is about as long as a page
// fault may delay another thread. Part 0 is the caller's, so pool thread i copies part i + 1.
SpreadCopy::SpreadCopy(int most_threads)
    : parts_(most_threads),
      threads_(most_threads - 1, bell_, std::chrono::microseconds(200), [this](int thread) {
        if (!claim(thread + 1, Status::taken)) return false;
        copy_part(thread + 1);
        parts_[thread + 1].store(Status::done, std::memory_order_release);
        return true;
      }) {}

bool SpreadCopy::claim(int part, Status next) {
  Status open = Status::open;
  return parts_[part] == open && parts_[part].compare_exchange_strong(open, next);
}

void SpreadCopy::copy_part(int part) const {
  // A thread's share is a multiple of 16 elements, so that it covers whole cache lines of whichever
  // vector is contiguous.
  const Index share = round_up(ceil_div(from_.rows, thread_count_), 16);
  const Range rows = Range{0, share}.shifted(part * share).within({0, from_.rows});
  with_element_type(from_.precision, [rows, source = from_, target = to_]<class Element>(Element) {
    constexpr Index kBytes = sizeof(Element);
    for (Index row = rows.begin; row < rows.end; ++row) {
      std::memcpy(target.data + row * target.row_stride * kBytes,
                  source.data + row * source.row_stride * kBytes, kBytes);
    }
  });
}

void SpreadCopy::finish_parts(bool copies_open_parts) {
  for (int part = thread_count_ - 1; part > 0; --part) {
    if (claim(part, Status::done) && copies_open_parts) copy_part(part);
  }
  for (int part = 1; part < thread_count_; ++part) {
    for (Backoff backoff; parts_[part] == Status::taken;) backoff.pause();
  }
}

void SpreadCopy::copy(const MatrixView& from, const MatrixView& to, int threads) {
  from_ = from;
  to_ = to;
  thread_count_ = threads;
  // A signal handler of the program may leave this call by longjmp. No pool thread may go on
  // writing to the caller's memory after that, so the cleanup waits for them.
  const ScopeExit on_jump(
      [](void* self) { static_cast<SpreadCopy*>(self)->finish_parts(/*copies_open_parts=*/false); },
      this);
  for (int part = 1; part < threads; ++part)
    parts_[part].store(Status::open, std::memory_order_release);
  const int saved_errno = errno;
  threads_.set_active_count(threads - 1);
  bell_.ring();
  errno = saved_errno;
  copy_part(0);
  finish_parts(/*copies_open_parts=*/true);
}

}  // namespace offblas
