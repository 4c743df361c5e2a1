#include "offload/transport/spread_copy.hpp"

#include <cstring>

#include "offload/protocol/spin_lock.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// In a transposition each copy takes the elements next to those of the copy before, so every few
// copies need a new cache line in each row. After a copy, this function fetches the following line
// for a share of the rows, so that all rows have theirs in time. It never causes a page fault.
void prefetch_next_lines(const MatrixView& column) {
  constexpr Index kLineBytes = 64;
  const Index bytes = element_bytes(column.precision), copies_per_line = kLineBytes / bytes;
  const auto turn = static_cast<Index>(reinterpret_cast<std::uintptr_t>(column.data) % kLineBytes);
  for (Index row = turn / bytes; row < column.rows; row += copies_per_line)
    __builtin_prefetch(column.at(row, 0) + kLineBytes + bytes, /*rw=*/0, /*locality=*/2);
}

}  // namespace

// An idle thread polls for 200 microseconds before it sleeps, which is about as long as a page
// fault may delay another thread. Part 0 is the caller's, so pool thread i copies part i + 1.
SpreadCopy::SpreadCopy(int most_threads)
    : parts_(most_threads),
      threads_(most_threads - 1, bell_, std::chrono::microseconds(200), [this](int thread) {
        if (!claim(thread + 1, Status::taken)) return false;
        // Once the part is done, the caller may begin another copy and change the views.
        const MatrixView strided = strided_part(thread + 1);
        copy_part(thread + 1);
        parts_[thread + 1].store(Status::done, std::memory_order_release);
        prefetch_next_lines(strided);
        return true;
      }) {}

bool SpreadCopy::claim(int part, Status next) {
  Status open = Status::open;
  return parts_[part] == open && parts_[part].compare_exchange_strong(open, next);
}

Range SpreadCopy::rows_of(int part) const {
  // A thread's share is a multiple of 16 elements, so that it covers whole cache lines of whichever
  // vector is contiguous.
  const Index share = round_up(ceil_div(from_.rows, thread_count_), 16);
  return Range{0, share}.shifted(part * share).within({0, from_.rows});
}

MatrixView SpreadCopy::strided_part(int part) const {
  const Range rows = rows_of(part);
  const MatrixView& strided = std::abs(from_.row_stride) > std::abs(to_.row_stride) ? from_ : to_;
  return strided.row_range(rows.is_empty() ? Range{} : rows);
}

void SpreadCopy::copy_part(int part) const {
  const Range rows = rows_of(part);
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
  prefetch_next_lines(strided_part(0));
  finish_parts(/*copies_open_parts=*/true);
}

}  // namespace offblas
