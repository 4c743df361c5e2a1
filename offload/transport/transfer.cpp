#include "offload/transport/transfer.hpp"

#include <utility>

#include "offload/transport/stream_copy.hpp"
#include "offload/verify/transfer_hooks.hpp"
#include "problem/elements.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// The stored part of one line.
struct Run {
  std::byte *host, *ring;
  Index count;
  std::size_t bytes;
};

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

// Copies a chunk's lines just ahead of the taps that read them. Each line is then in the nearest
// cache, and its sums are taken while the core would otherwise wait for memory.
template <class Copier>
class PacedCopy {
 public:
  PacedCopy(const Transfer& transfer, const Chunk& chunk, Copier copy_run)
      : transfer_(transfer),
        chunk_(chunk),
        copy_run_(copy_run),
        lead_(1 +
              StreamCopy::lag_in_runs(chunk.in_ring.rows * element_bytes(chunk.in_ring.precision))),
        next_(chunk.place.cols.begin) {}

  void feed(Tap& tap, const MatrixView& values) {
    tap.add(values, chunk_.place, [this](Index line) { copy_up_to(line + lead_); });
  }
  void finish() { copy_up_to(chunk_.place.cols.end); }

 private:
  void copy_up_to(Index end) {
    end = std::clamp(end, next_, chunk_.place.cols.end);
    for_each_run(transfer_, chunk_, {std::exchange(next_, end), end}, copy_run_);
  }

  const Transfer& transfer_;
  const Chunk& chunk_;
  Copier copy_run_;
  Index lead_, next_;
};

template <class Element>
void gather(const Element* from, Index stride, Index count, Element* to) {
  for (Index i = 0; i < count; ++i) to[i] = from[i * stride];
}

// Hardware prefetchers stop at the end of a page, so this fetches the memory at `upcoming`.
template <class Element>
void accumulate(const Element* __restrict from, Element beta, Index count, Element* __restrict to,
                const std::byte* upcoming) {
  constexpr Index kBytes = sizeof(Element), kLine = 64 / kBytes;
  Index i = 0;
  for (; i + kLine <= count; i += kLine) {
    __builtin_prefetch(upcoming + i * kBytes, 1, 2);
    for (Index k = i; k < i + kLine; ++k) to[k] = from[k] + scaled(beta, to[k]);
  }
  for (; i < count; ++i) to[i] = from[i] + scaled(beta, to[i]);
}

template <class Element>
void scatter(const Element* __restrict from, Element beta, Index stride, Index count,
             Element* __restrict to) {
  if (beta == Element{}) {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i];
  } else {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i] + scaled(beta, to[i * stride]);
  }
}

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
  Magnitudes seen;
  StreamCopy stream(host.precision, seen);
  const auto copy_run = [&](const Run& run) {
    if (host.row_stride == 1) return stream.add(run.ring, run.host, run.bytes);
    with_element_type(host.precision, [&]<class Element>(Element) {
      gather(reinterpret_cast<const Element*>(run.host), host.row_stride, run.count,
             reinterpret_cast<Element*>(run.ring));
    });
    seen.merge(magnitudes_of(run.ring, run.bytes, host.precision));
  };
  PacedCopy copy(transfer, chunk, copy_run);
  // What has been streamed to the ring is in no cache.
  for (const auto& tap : transfer.taps)
    copy.feed(*tap, host.row_stride == 1 ? host.block(chunk.place) : chunk.in_ring);
  copy.finish();
  stream.finish();
  return transfer.is_callers ? seen : Magnitudes{};
}

int copy_from_ring(const Transfer& transfer, const Chunk& chunk, Tap* tap) {
  const MatrixView& host = transfer.lines;
  const bool adds = transfer.beta != 0.0;
  StreamCopy stream;
  const auto copy_run = [&](const Run& run) {
    if (host.row_stride == 1 && !adds) return stream.add(run.host, run.ring, run.bytes);
    with_element_type(host.precision, [&]<class Element>(Element) {
      const auto* from = reinterpret_cast<const Element*>(run.ring);
      auto* to = reinterpret_cast<Element*>(run.host);
      const auto beta = narrow_to<Element>(transfer.beta);
      if (host.row_stride != 1) return scatter(from, beta, host.row_stride, run.count, to);
      constexpr std::size_t kLongRun = 16 << 10;
      const Index ahead = run.bytes > kLongRun ? 4096 : host.col_stride * Index{sizeof(Element)};
      accumulate(from, beta, run.count, to, run.host + ahead);
    });
  };
  if (adds) std::feclearexcept(kReportedFlags);
  PacedCopy copy(transfer, chunk, copy_run);
  if (tap != nullptr) copy.feed(*tap, chunk.in_ring);
  copy.finish();
  stream.finish();
  if (host.shape.structure == Structure::hermitian) make_diagonal_real(host, chunk.place.cols);
  return adds ? std::fetestexcept(kReportedFlags) : 0;
}

}  // namespace offblas
