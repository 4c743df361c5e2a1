#include "offload/device_blas/composition/host_passes.hpp"

#include <cstring>

#include "host/binding/spinning_threads.hpp"
#include "offload/transport/quiet_thread.hpp"
#include "system/machine.hpp"

namespace offblas {
namespace {

// Starting a thread takes about as long as copying this much.
constexpr Index kBytesWorthAPassThread = 1 << 20;

// More threads than this add no memory bandwidth.
constexpr int kMostPassThreads = 16;

// Each thread takes about this many ranges in turn, which evens out the unequal columns of a
// triangle and any thread that has to share its core.
constexpr Index kRangesPerThread = 8;

}  // namespace

int threads_for_passes(const HostBlas& host) noexcept {
  const int wanted = host.kind.pass_threads.value_or(host.kind.threads(kMostPassThreads));
  return std::min({wanted, kMostPassThreads, copy_thread_cap.load()});
}

void for_each_range_in_parallel(const HostBlas& host, Index count, Index bytes,
                                const std::function<void(Range)>& body) noexcept {
  const Index wanted =
      std::min<Index>({threads_for_passes(host), count, bytes / kBytesWorthAPassThread});
  if (wanted <= 1) return body({0, count});

  const Index step = ceil_div(count, wanted * kRangesPerThread);
  std::atomic<Index> next = 0;
  const auto take_ranges = [&] {
    for (Index begin = 0; (begin = next.fetch_add(step)) < count;)
      body({begin, std::min(count, begin + step)});
  };
  // No signal handler may leave the call while other threads write.
  const ThreadStateGuard guard;
  rest_host_threads(host.kind.spin_timeout);
  std::array<std::thread, kMostPassThreads> threads;
  try {
    for (Index i = 1; i < wanted; ++i) threads.at(i) = quiet_thread("offblas-pass", take_ranges);
  } catch (const std::exception&) {
    // With fewer threads the pass is only slower.
  }
  take_ranges();
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }
}

void copy_stored(const HostBlas& host, const MatrixView& from, const MatrixView& to) noexcept {
  if (from.data == to.data) return;
  const Index bytes = element_bytes(to.precision);
  if (from.row_stride == 1 && to.row_stride == 1) {
    return for_each_column_in_parallel(host, to, [&](Index col) {
      const Range rows = to.shape.stored_rows({0, to.rows}, col);
      if (!rows.is_empty())
        std::memcpy(to.at(rows.begin, col), from.at(rows.begin, col), rows.size() * bytes);
    });
  }
  // One matrix lies by rows. A band of a few rows keeps its cache lines in use from column to
  // column.
  constexpr Index kBandRows = 64;
  const auto copy_bands = [&](Range some_rows) {
    for_each_part(some_rows, kBandRows, [&](Range band) {
      for (Index col = 0; col < to.cols; ++col) {
        const Range rows = to.shape.stored_rows(band, col);
        for (Index row = rows.begin; row < rows.end; ++row)
          std::memcpy(to.at(row, col), from.at(row, col), bytes);
      }
    });
  };
  for_each_range_in_parallel(host, to.rows, to.bytes(), std::cref(copy_bands));
}

}  // namespace offblas
