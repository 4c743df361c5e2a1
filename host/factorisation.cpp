#include "host/factorisation.hpp"

#include <memory>

#include "problem/elements.hpp"

namespace offblas {
namespace {

// The diagonal, cut where the host takes over, and the columns that it must compute.
struct Cut {
  Range before, below, behind, all_rows;
  Index length;

  Cut(const Problem& problem, Index done)
      : before{0, std::min(done, problem.diagonal_length())},
        below{before.end, problem.m()},
        behind{done, problem.n()},
        all_rows{0, problem.m()},
        length(problem.diagonal_length()) {}

  Range later() const { return {before.end, length}; }
};

void finish_lu(const MatrixView& a, const Cut& cut, Factors& factors, const HostBlas& host) {
  const Lapack& lapack = host.lapack();
  const Pivots pivots = factors.pivots;
  const MatrixView finished = a.block({cut.all_rows, cut.before});
  const MatrixView top = a.block({cut.before, cut.behind}), rest = a.block({cut.below, cut.behind});
  // The host may choose other pivots from here on, so the device's are taken back.
  lapack.swap_rows(finished, pivots, cut.later(), /*undoes=*/true);
  lapack.swap_rows(a.block({cut.all_rows, cut.behind}), pivots, cut.before);
  if (top.size() > 0) {
    host.run(in_place(
        Operation::triangular_solve, 1,
        a.block({cut.before, cut.before}).as_triangle(Structure::unit_triangular, true), top));
    host.run({-1, 1, a.block({cut.below, cut.before}), top, rest});
  }
  // The device writes no factors with a zero pivot.
  if (const Index info = rest.size() > 0 ? lapack.getrf(rest, pivots.from(cut.before.end)) : 0)
    factors.info = cut.before.end + info;
  for (Index i = cut.before.end; i < cut.length; ++i) pivots.set(i, pivots[i] + cut.before.end);
  lapack.swap_rows(finished, pivots, cut.later());
}

void finish_cholesky(const MatrixView& a, const Cut& cut, Factors& factors, const HostBlas& host) {
  if (cut.behind.is_empty()) return;
  const MatrixView rest = a.block({cut.behind, cut.behind});
  if (!cut.before.is_empty()) {
    const MatrixView upper = a.shape.lower ? a.transposed().conjugate() : a;
    const MatrixView top = upper.block({cut.before, cut.behind}).as_general();
    // Finished columns of a lower factor reach all the way down. Those of an upper one do not.
    if (!a.shape.lower)
      host.run(in_place(Operation::triangular_solve, 1,
                        a.block({cut.before, cut.before}).transposed().conjugate(), top));
    const Structure mirrored =
        is_complex(a.precision) ? Structure::hermitian : Structure::symmetric;
    host.run({-1, 1, top.transposed().conjugate(), top, rest.as_triangle(mirrored, a.shape.lower)});
  }
  if (const Index info = host.lapack().potrf(rest); info != 0) factors.info = cut.before.end + info;
}

void finish_qr(const MatrixView& a, const Cut& cut, Factors& factors, const HostBlas& host) {
  if (cut.behind.is_empty()) return;
  const Lapack& lapack = host.lapack();
  if (!cut.before.is_empty()) {
    // With only the caller's workspace this may go one reflector at a time.
    const Index wanted = std::min<Index>(64 * (cut.behind.size() + 65), Index{1} << 22);
    const std::unique_ptr<void, decltype(&std::free)> room(
        wanted > factors.work.rows ? std::malloc(wanted * element_bytes(a.precision)) : nullptr,
        &std::free);
    lapack.reflect(a.block({cut.all_rows, cut.before}), factors.tau.data,
                   a.block({cut.all_rows, cut.behind}),
                   room ? col_major(a.precision, room.get(), wanted, 1, wanted) : factors.work);
  }
  if (!cut.later().is_empty())
    lapack.geqrf(a.block({cut.below, cut.behind}), factors.tau.at(cut.before.end, 0), factors.work);
}

}  // namespace

bool is_plainly_indefinite(const MatrixView& triangle, const HostBlas& host) noexcept {
  constexpr Index kLeading = 64;
  return with_element_type(triangle.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < triangle.rows; ++i) {
      if (!std::isgreater(std::real(load<Element>(triangle, i, i)), 0)) return true;
    }
    // In a small matrix the test would be a noticeable share of the work.
    if (triangle.rows < 8 * kLeading) return false;
    const std::unique_ptr<Element[]> room(new (std::nothrow) Element[kLeading * kLeading]);
    if (!room) return false;
    for (Index i = 0; i < kLeading * kLeading; ++i)
      room[i] = load<Element>(triangle, i % kLeading, i / kLeading);
    const InsideHostBlas inside;
    return host.lapack().potrf(
               col_major(triangle.precision, room.get(), kLeading, kLeading, kLeading)
                   .as_triangle(Structure::triangular, triangle.shape.lower)) != 0;
  });
}

void finish_factorisation(const Problem& problem, Index done, const HostBlas& host) noexcept {
  const auto finish = problem.operation == Operation::lu   ? finish_lu
                      : problem.operation == Operation::qr ? finish_qr
                                                           : finish_cholesky;
  problem.factors->info = 0;
  finish(problem.c, Cut(problem, done), *problem.factors, host);
}

}  // namespace offblas
