#include "offload/transport/pages_ahead.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "offload/protocol/mapping.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// A run of this many adjacent columns counts as a transposition.
constexpr Index kColumnsOfASeries = 4;

// A smaller block takes too few page faults to repay the threads.
constexpr Index kSmallestBlockBytes = Index{16} << 20;

// This many threads clear huge pages as fast as a dozen others transpose into them.
constexpr int kAllocatingThreads = 4;

Index offset_in(const std::byte* address, Index alignment) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % alignment);
}

// If `data` is a block that glibc's malloc has mapped by itself, returns that whole mapping. Such a
// block begins two words into its first page. The first word is zero, and the second holds the
// mapping's size and a flag.
std::span<std::byte> own_mapping_of_block(std::byte* data) {
  constexpr std::size_t kIsMapped = 2;
  const Index page = sysconf(_SC_PAGESIZE);
  std::array<std::size_t, 2> header{};
  if (offset_in(data, page) != sizeof header) return {};
  std::memcpy(header.data(), data - sizeof header, sizeof header);
  if (header[0] != 0 || header[1] % page != kIsMapped) return {};
  return {data - sizeof header, header[1] - kIsMapped};
}

}  // namespace

bool PagesAhead::note(const MatrixView& from, const MatrixView& to) {
  const bool continues = from.data == next_from_ && to.data == next_to_ && to.row_stride == 1;
  if (!continues) {
    first_column_ = to.data;
    columns_ = 0;
    if (std::exchange(is_allocating_, false)) limit_ = nullptr;
  }
  next_from_ = from.data + element_bytes(from.precision);
  next_to_ = to.data + to.bytes();
  if (++columns_ == kColumnsOfASeries) {
    // The source's stride is the length of its rows, and so the most columns that it can have.
    if (from.row_stride > INT32_MAX) return false;
    expected_bytes_ = from.row_stride * to.bytes();
    block_ = own_mapping_of_block(first_column_);
    // NumPy's block may also hold right-hand sides or results, each up to the size of the matrix.
    return kSmallestBlockBytes <= expected_bytes_ && expected_bytes_ <= std::ssize(block_) &&
           std::ssize(block_) / 3 <= expected_bytes_;
  }
  if (!is_allocating_) return false;
  std::byte* limit = std::min(first_column_ + expected_bytes_, to.data + kLeadBytes);
  limit -= offset_in(limit, kHugePageBytes);
  if (limit == limit_) return false;
  limit_ = limit;
  const int saved_errno = errno;
  bell_.ring();
  errno = saved_errno;
  return false;
}

void PagesAhead::begin(int most_threads) try {
  const ThreadStateGuard guard;
  // Advice for only a part would split the mapping, and realloc could then not move it.
  if (madvise(block_.data(), block_.size(), MADV_HUGEPAGE) != 0 || most_threads < 1) return;
  limit_ = nullptr;
  next_page_ = first_column_ + kHugePageBytes - offset_in(first_column_, kHugePageBytes);
  if (threads_ == nullptr) {
    threads_ = new CopyThreads(kAllocatingThreads, bell_, std::chrono::microseconds(0),
                               [this](int /*thread*/) { return allocate_next(); });
  }
  threads_->set_active_count(std::min(most_threads, kAllocatingThreads));
  is_allocating_ = true;
} catch (const std::bad_alloc&) {
  // Without the threads, the copies take their own page faults.
}

bool PagesAhead::allocate_next() {
  std::byte* page = next_page_;
  if (page >= limit_) return false;
  if (next_page_.compare_exchange_strong(page, page + kHugePageBytes))
    populate(page, kHugePageBytes);
  return true;
}

}  // namespace offblas
