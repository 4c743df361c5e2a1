#include "offload/transport/transfer.hpp"

#include "offload/transport/stream_copy.hpp"
#include "problem/elements.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// The stored part of one column.
struct Run {
  std::byte* host;
  Index ring_offset;  // In bytes.
  Index count;
};

template <class Visitor>
void for_each_run(const Transfer& transfer, Range elements, Visitor visit) {
  const MatrixView& lines = transfer.lines;
  const Index element = element_bytes(lines.precision);
  Index line = elements.begin / lines.rows;
  Index row = elements.begin % lines.rows;
  for (Index at = elements.begin; at < elements.end; row = 0, ++line) {
    const Index col = transfer.order == Order::forward ? line : lines.cols - 1 - line;
    const Index count = std::min(lines.rows - row, elements.end - at);
    const Range stored = lines.shape.stored_rows({row, row + count}, col);
    if (!stored.is_empty()) {
      const Index skipped = stored.begin - row;
      visit(Run{lines.at(stored.begin, col), (at + skipped - elements.begin) * element,
                stored.size()});
    }
    at += count;
  }
}

std::size_t bytes_of(const Run& run, const MatrixView& lines) {
  return static_cast<std::size_t>(run.count * element_bytes(lines.precision));
}

template <class Element>
void gather(const Element* from, Index stride, Index count, Element* to) {
  for (Index i = 0; i < count; ++i) to[i] = from[i * stride];
}

template <class Element>
void scatter(const Element* __restrict from, Element beta, Index stride, Index count,
             Element* __restrict to) {
  if (beta == Element{}) {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i];
  } else if (stride == 1) {
    for (Index i = 0; i < count; ++i) to[i] = from[i] + scaled(beta, to[i]);
  } else {
    for (Index i = 0; i < count; ++i) to[i * stride] = from[i] + scaled(beta, to[i * stride]);
  }
}

void write_runs(const Transfer& transfer, Range elements, const std::byte* ring) {
  const MatrixView& lines = transfer.lines;
  if (lines.row_stride == 1 && transfer.beta == 0.0) {
    StreamCopy copy;
    for_each_run(transfer, elements, [&](const Run& run) {
      copy.add(run.host, ring + run.ring_offset, bytes_of(run, lines));
    });
    return;
  }
  with_element_type(lines.precision, [&]<class Element>(Element) {
    for_each_run(transfer, elements, [&](const Run& run) {
      scatter(reinterpret_cast<const Element*>(ring + run.ring_offset),
              narrow_to<Element>(transfer.beta), lines.row_stride, run.count,
              reinterpret_cast<Element*>(run.host));
    });
  });
}

void make_diagonal_real(const MatrixView& lines, Range elements) {
  const Index part_bytes = element_bytes(lines.precision) / 2;
  for (Index col = elements.begin / lines.rows; col * lines.rows < elements.end; ++col) {
    const Index row = col + lines.shape.diagonal;
    const Index at = col * lines.rows + row;
    if (row >= 0 && row < lines.rows && at >= elements.begin && at < elements.end) {
      std::fill_n(lines.at(row, col) + part_bytes, part_bytes, std::byte{0});
    }
  }
}

}  // namespace

Magnitudes copy_to_ring(const Transfer& transfer, Range elements, std::byte* ring) {
  const MatrixView& lines = transfer.lines;
  Magnitudes seen;
  if (lines.row_stride == 1) {
    StreamCopy copy(lines.precision, seen);
    for_each_run(transfer, elements, [&](const Run& run) {
      copy.add(ring + run.ring_offset, run.host, bytes_of(run, lines));
    });
  } else {
    with_element_type(lines.precision, [&]<class Element>(Element) {
      for_each_run(transfer, elements, [&](const Run& run) {
        gather(reinterpret_cast<const Element*>(run.host), lines.row_stride, run.count,
               reinterpret_cast<Element*>(ring + run.ring_offset));
        seen.merge(magnitudes_of(ring + run.ring_offset, bytes_of(run, lines), lines.precision));
      });
    });
  }
  return transfer.is_callers ? seen : Magnitudes{};
}

int copy_from_ring(const Transfer& transfer, Range elements, const std::byte* ring) {
  std::feclearexcept(kReportedFlags);
  write_runs(transfer, elements, ring);
  if (transfer.lines.shape.structure == Structure::hermitian)
    make_diagonal_real(transfer.lines, elements);
  return std::fetestexcept(kReportedFlags);
}

}  // namespace offblas
