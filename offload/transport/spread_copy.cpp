#include "offload/transport/spread_copy.hpp"

#include <cstring>

#include "offload/protocol/spin_lock.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// A thread polls for about as long as a page fault may hold up another, and then sleeps.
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
  // Each part has whole cache lines of whichever side is dense.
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

void SpreadCopy::close(bool copies_open_parts) {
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
  // A signal handler may leave by longjmp, and no thread may go on writing then.
  const ScopeExit on_jump(
      [](void* self) { static_cast<SpreadCopy*>(self)->close(/*copies_open_parts=*/false); }, this);
  for (int part = 1; part < threads; ++part)
    parts_[part].store(Status::open, std::memory_order_release);
  const int saved_errno = errno;
  threads_.employ(threads - 1);
  bell_.ring();
  errno = saved_errno;
  copy_part(0);
  close(/*copies_open_parts=*/true);
}

}  // namespace offblas
