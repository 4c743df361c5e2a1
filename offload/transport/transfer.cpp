#include "offload/transport/transfer.hpp"

#include <utility>

#include "offload/transport/stream_copy.hpp"
#include "offload/verify/transfer_hooks.hpp"
#include "problem/elements.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// The elements of one line (column or row) of a chunk that the matrix actually stores, with their
// addresses in the caller's memory and in the ring buffer.
struct Run {
  std::byte *host, *ring;
  Index count;
  std::size_t bytes;
};

// Visits the stored part of each of the given lines of a chunk. Lines that lie wholly outside a
// stored triangle are skipped.
template <class Visitor>
void for_each_run(const Transfer& transfer, const Chunk& chunk, Range lines, Visitor visit) {
  const MatrixView& host = transfer.lines;
  for (Index line = lines.begin; line < lines.end; ++line) {
    const Index col = transfer.order == Order::forward ? line : host.cols - 1 - line;
    const Range stored = host.shape.stored_rows(chunk.place.rows, col);
    if (stored.is_empty()) continue;
    visit(Run{
        host.at(stored.begin, col),
        chunk.in_ring.at(stored.begin - chunk.place.rows.begin, line - chunk.place.cols.begin),
        stored.size(), static_cast<std::size_t>(stored.size() * element_bytes(host.precision))});
  }
}

// Copies a chunk with `copy_run`, interleaved with the taps (hooks that sum the data for the result
// check). `feed_taps` runs the taps, and gets a function that they call before they read a line,
// which advances the copy to just beyond that line. Each line is then in the nearest cache when it
// is summed, and the sums use time in which the core would otherwise wait for memory.
template <class Copier, class TapFeeder>
void copy_while_summing(const Transfer& transfer, const Chunk& chunk, Copier copy_run,
                        TapFeeder feed_taps) {
  const Index line_bytes = chunk.in_ring.rows * element_bytes(chunk.in_ring.precision);
  const Index lead_lines = 1 + StreamCopy::lag_in_runs(line_bytes);
  Index next_line = chunk.place.cols.begin;
  const auto copy_up_to = [&](Index end) {
    end = std::clamp(end, next_line, chunk.place.cols.end);
    for_each_run(transfer, chunk, {std::exchange(next_line, end), end}, copy_run);
  };
  feed_taps([&copy_up_to, lead_lines](Index line) { copy_up_to(line + lead_lines); });
  copy_up_to(chunk.place.cols.end);
}

// Copies `count` strided elements into contiguous memory.
template <class Element>
void gather(const Element* from, Index stride, Index count, Element* to) {
  for (Index i = 0; i < count; ++i) to[i] = from[i * stride];
}

// Computes to = from + beta * to for `count` contiguous elements. Meanwhile it prefetches, for
// writing, the destination memory at `upcoming`, because hardware prefetchers stop at the end of a
// page.
template <class Element>
void accumulate(const Element* __restrict from, Element beta, Index count, Element* __restrict to,
                const std::byte* upcoming) {
  constexpr Index kBytes = sizeof(Element), kPerCacheLine = 64 / kBytes;
  Index i = 0;
  for (; i + kPerCacheLine <= count; i += kPerCacheLine) {
    __builtin_prefetch(upcoming + i * kBytes, 1, 2);
    for (Index k = i; k < i + kPerCacheLine; ++k) to[k] = from[k] + scaled(beta, to[k]);
  }
  for (; i < count; ++i) to[i] = from[i] + scaled(beta, to[i]);
}

// Computes to = from + beta * to, where `to` is strided. If beta is zero, `to` is not read, since
// it may hold NaN.
template <class Element>
void scatter(const Element* __restrict from, Element beta, Index stride, Index count,
             Element* __restrict to) {
  if (beta == Element{}) {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i];
  } else {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i] + scaled(beta, to[i * stride]);
  }
}

// Zeroes the imaginary parts of the diagonal elements in the given columns of a Hermitian result,
// as BLAS requires.
void make_diagonal_real(const MatrixView& host, Range lines) {
  const Index part_bytes = element_bytes(host.precision) / 2;
  for (Index col = lines.begin; col < lines.end; ++col) {
    const Index row = col + host.shape.diagonal;
    if (row >= 0 && row < host.rows)
      std::fill_n(host.at(row, col) + part_bytes, part_bytes, std::byte{0});
  }
}

}  // namespace

Magnitudes copy_to_ring(const Transfer& transfer, const Chunk& chunk) {
  if (transfer.generator) {
    for (Index line = 0; line < chunk.in_ring.cols; ++line)
      transfer.generator(chunk.place.cols.begin + line, chunk.in_ring.col_range({line, line + 1}));
    return {};
  }
  const MatrixView& host = transfer.lines;
  Magnitudes magnitudes;
  StreamCopy stream(host.precision, magnitudes);
  const auto copy_run = [&](const Run& run) {
    if (host.row_stride == 1) return stream.add(run.ring, run.host, run.bytes);
    with_element_type(host.precision, [&]<class Element>(Element) {
      gather(reinterpret_cast<const Element*>(run.host), host.row_stride, run.count,
             reinterpret_cast<Element*>(run.ring));
    });
    magnitudes.merge(magnitudes_of(run.ring, run.bytes, host.precision));
  };
  // The taps should read whichever copy of the data is in cache. Contiguous lines are written to
  // the ring buffer with stores that bypass the cache, so for those the taps read the source.
  const MatrixView cached = host.row_stride == 1 ? host.block(chunk.place) : chunk.in_ring;
  copy_while_summing(transfer, chunk, copy_run, [&](const Tap::Fetch& fetch) {
    for (const auto& tap : transfer.taps) tap->add(cached, chunk.place, fetch);
  });
  stream.finish();
  return transfer.is_caller_data ? magnitudes : Magnitudes{};
}

int copy_from_ring(const Transfer& transfer, const Chunk& chunk, Tap* tap) {
  const MatrixView& host = transfer.lines;
  const bool adds = transfer.beta != 0.0;
  // The caller reads a resulting vector next, so a short one is not written past the cache.
  constexpr Index kLongestCachedVectorBytes = 1 << 20;
  const bool stays_in_cache = host.cols == 1 && host.bytes() <= kLongestCachedVectorBytes;
  StreamCopy stream;
  const auto copy_run = [&](const Run& run) {
    if (host.row_stride == 1 && !adds) {
      if (!stays_in_cache) return stream.add(run.host, run.ring, run.bytes);
      std::memcpy(run.host, run.ring, run.bytes);
      return;
    }
    with_element_type(host.precision, [&]<class Element>(Element) {
      const auto* from = reinterpret_cast<const Element*>(run.ring);
      auto* to = reinterpret_cast<Element*>(run.host);
      const auto beta = narrow_to<Element>(transfer.beta);
      if (host.row_stride != 1) return scatter(from, beta, host.row_stride, run.count, to);
      // A run longer than this prefetches its own next page, and a shorter one the next column.
      constexpr std::size_t kLongRunBytes = 16 << 10;
      const Index ahead =
          run.bytes > kLongRunBytes ? 4096 : host.col_stride * Index{sizeof(Element)};
      accumulate(from, beta, run.count, to, run.host + ahead);
    });
  };
  if (adds) std::feclearexcept(kReportedFlags);
  copy_while_summing(transfer, chunk, copy_run, [&](const Tap::Fetch& fetch) {
    if (tap != nullptr) tap->add(chunk.in_ring, chunk.place, fetch);
  });
  stream.finish();
  if (host.shape.structure == Structure::hermitian) make_diagonal_real(host, chunk.place.cols);
  return adds ? std::fetestexcept(kReportedFlags) : 0;
}

}  // namespace offblas
