#include "host/host_blas.hpp"

#include <memory>

#include "host/reference/plain_loops.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// A small dense matrix on the stack, standing in for a block that straddles a diagonal.
class DenseCopy {
 public:
  static constexpr Index kMaxRows = 32;

  static bool can_hold(const MatrixView& view) {
    return std::max(view.rows, view.cols) <= kMaxRows;
  }

  explicit DenseCopy(const MatrixView& like)
      : view_(col_major(like.precision, storage_.data(), like.rows, like.cols, like.rows)) {
    if (!like.lies_by_columns()) {
      view_ =
          col_major(like.precision, storage_.data(), like.cols, like.rows, like.cols).transposed();
    }
  }

  const MatrixView& view() const { return view_; }

 private:
  alignas(Scalar) std::array<std::byte, kMaxRows * kMaxRows * sizeof(Scalar)> storage_;
  MatrixView view_;
};

std::array<Block, 2> halves(const MatrixView& view) {
  const Block whole = view.whole();
  if (view.rows < view.cols) {
    return {Block{whole.rows, {0, view.cols / 2}}, Block{whole.rows, {view.cols / 2, view.cols}}};
  }
  return {Block{{0, view.rows / 2}, whole.cols}, Block{{view.rows / 2, view.rows}, whole.cols}};
}

// Where no routine fits, halves whatever has a structure until each part is a plain product.
class Reduction {
 public:
  explicit Reduction(const Level3Routines& library) : library_(library) {}

  void run(const Problem& problem) const {
    if (problem.c.size() == 0) return;
    if (problem.is_degenerate()) return scale(problem);
    if (call_level3(library_, problem)) return;
    if (problem.is_in_place()) return run_in_place(problem);
    for (Index i = 0; i < problem.terms(); ++i) multiply(problem.term(i));
  }

 private:
  // As a product without depth, since some libraries read their inputs even when alpha is zero.
  void scale(const Problem& problem) const {
    const MatrixView& c = problem.c;
    const Problem empty{0, problem.beta, col_major(c.precision, c.data, c.rows, 0, c.rows),
                        col_major(c.precision, c.data, 0, c.cols, 1), c};
    if (!c.shape.is_general() || !call_level3(library_, empty)) run_in_loops(empty);
  }

  void run_in_place(const Problem& problem) const {
    if (problem.m() <= 8) return run_in_loops(problem);
    for (const Problem& part : halves_of(problem)) run(part);
  }

  void multiply(Problem problem) const {
    if (problem.c.shape.trimmed(problem.c.whole()).is_empty()) return;
    for (MatrixView* view : {&problem.a, &problem.b, &problem.c}) *view = view->simplified();
    if (!problem.c.shape.is_general()) {
      split_result(problem);
    } else if (!problem.a.shape.is_general()) {
      split_left_operand(problem);
    } else if (!problem.b.shape.is_general()) {
      split_left_operand(problem.transposed());
    } else if (!call_level3(library_, problem)) {
      run_in_loops(problem);
    }
  }

  void split_result(const Problem& problem) const {
    if (DenseCopy::can_hold(problem.c)) return multiply_into_copy(problem);
    for (const Block& half : halves(problem.c)) multiply(parts_for(problem, half)[0]);
  }

  void split_left_operand(const Problem& problem) const {
    if (DenseCopy::can_hold(problem.a)) return multiply_from_copy(problem);
    const Range cols{0, problem.n()};
    for (const auto& [rows, depth] : halves(problem.a)) {
      multiply({problem.alpha, depth.begin == 0 ? problem.beta : 1, problem.a.block({rows, depth}),
                problem.b.block({depth, cols}), problem.c.block({rows, cols})});
    }
  }

  // Not inlined, which keeps the copies out of the frames of the recursion.
  [[gnu::noinline]] void multiply_into_copy(const Problem& problem) const {
    const DenseCopy product(problem.c);
    multiply({problem.alpha, 0, problem.a, problem.b, product.view()});
    add_in_loops(product.view(), problem.beta, problem.c);
  }

  [[gnu::noinline]] void multiply_from_copy(const Problem& problem) const {
    const DenseCopy operand(problem.a);
    add_in_loops(problem.a, 0, operand.view());
    multiply({problem.alpha, problem.beta, operand.view(), problem.b, problem.c});
  }

  Level3Routines library_;
};

}  // namespace

const Level3Routines& HostBlas::routines() const noexcept {
  static constexpr Level3Routines kNone{};
  const Level3Routines* known = found_;
  if (known != nullptr) return *known;
  const ThreadStateGuard guard;
  try {
    auto fresh = std::make_unique<Level3Routines>(find_ ? find_() : kNone);
    return found_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  } catch (const std::bad_alloc&) {
    return kNone;
  }
}

void HostBlas::run(const Problem& problem) const noexcept {
  const InsideHostBlas inside;
  const Reduction reduction(routines());
  for (Index i = 0; i < problem.count; ++i) reduction.run(problem.item(i));
}

}  // namespace offblas
