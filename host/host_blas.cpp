#include "host/host_blas.hpp"

#include <memory>

#include "host/reference/plain_loops.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// A small general matrix on the stack. It stands in for a block that the diagonal of a symmetric or
// triangular matrix runs through, so that plain gemm can read or write that block.
class DenseCopy {
 public:
  static constexpr Index kMaxRows = 32;  // The limit for both rows and columns.

  static bool can_hold(const MatrixView& view) {
    return std::max(view.rows, view.cols) <= kMaxRows;
  }

  // Makes an uninitialised matrix with the size, precision and row or column order of `like`.
  explicit DenseCopy(const MatrixView& like)
      : view_(col_major(like.precision, storage_.data(), like.rows, like.cols, like.rows)) {
    if (like.lies_by_columns()) return;
    view_.row_stride = like.cols;
    view_.col_stride = 1;
  }

  const MatrixView& view() const { return view_; }

 private:
  alignas(Scalar) std::array<std::byte, kMaxRows * kMaxRows * sizeof(Scalar)> storage_;
  MatrixView view_;
};

// Cuts a matrix into two blocks: left and right if it is wider than tall, and else top and bottom.
std::array<Block, 2> halve_longer_side(const MatrixView& view) {
  const Block whole = view.whole();
  if (view.rows < view.cols) {
    return {Block{whole.rows, {0, view.cols / 2}}, Block{whole.rows, {view.cols / 2, view.cols}}};
  }
  return {Block{{0, view.rows / 2}, whole.cols}, Block{{view.rows / 2, view.rows}, whole.cols}};
}

// Runs any problem with the level 3 routines of one host library. If no single routine fits, it
// halves the symmetric or triangular operands recursively until each part is a plain gemm, and uses
// plain loops for what the library cannot do.
class RecursiveRunner {
 public:
  explicit RecursiveRunner(const Level3Routines& library) : library_(library) {}

  void run(const Problem& problem) const {
    if (problem.c.size() == 0) return;
    if (problem.is_degenerate()) return scale(problem);
    if (is_long_solve_of_one_vector(problem)) return run_in_place(problem);
    if (call_level3(library_, problem)) return;
    if (problem.is_in_place()) return run_in_place(problem);
    for (Index i = 0; i < problem.terms(); ++i) multiply(problem.term(i));
  }

 private:
  // Libraries solve for a single vector on one thread. Halving the triangle turns most of that work
  // into calls of gemv, which use all threads.
  static bool is_long_solve_of_one_vector(const Problem& problem) {
    constexpr Index kLongestWhole = 128;
    return problem.operation == Operation::triangular_solve && problem.n() == 1 &&
           problem.c.row_stride == 1 && problem.m() > kLongestWhole;
  }

  // Computes c = beta * c for a problem that has no product to add. It calls gemm with k = 0 and
  // not with alpha = 0, because some libraries read A and B even when alpha is zero.
  void scale(const Problem& problem) const {
    const MatrixView& c = problem.c;
    const MatrixView no_columns = col_major(c.precision, c.data, c.rows, 0, c.rows);
    const MatrixView no_rows = col_major(c.precision, c.data, 0, c.cols, 1);
    const Problem empty = gemm_problem(0, no_columns, no_rows, problem.beta, c);
    if (!c.shape.is_general() || !call_level3(library_, empty)) run_in_loops(empty);
  }

  // Runs a trmm or trsm by halving its triangle, down to a size at which plain loops take over.
  void run_in_place(const Problem& problem) const {
    if (problem.m() <= 8) return run_in_loops(problem);
    for (const Problem& part : halves_of(problem)) run(part);
  }

  // Runs one product whose operands may have any shape, by splitting it until all three are
  // general.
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

  // Runs a product whose C is a block that crosses the diagonal of a matrix with one stored
  // triangle.
  void split_result(const Problem& problem) const {
    if (DenseCopy::can_hold(problem.c)) return multiply_into_copy(problem);
    for (const Block& half : halve_longer_side(problem.c)) multiply(parts_for(problem, half)[0]);
  }

  // Runs a product whose A is symmetric, Hermitian or triangular. When A is cut along the inner
  // dimension, only the first half applies beta.
  void split_left_operand(const Problem& problem) const {
    if (DenseCopy::can_hold(problem.a)) return multiply_from_copy(problem);
    for (const auto& [rows, depth] : halve_longer_side(problem.a)) {
      multiply(gemm_problem(problem.alpha, problem.a.block({rows, depth}),
                            problem.b.row_range(depth), depth.begin == 0 ? problem.beta : 1,
                            problem.c.row_range(rows)));
    }
  }

  // Computes the whole product in a dense temporary, and adds it to the stored elements of C. It is
  // never inlined, or the 16 KiB temporary would enlarge every stack frame of the recursion.
  [[gnu::noinline]] void multiply_into_copy(const Problem& problem) const {
    const DenseCopy product(problem.c);
    multiply(gemm_problem(problem.alpha, problem.a, problem.b, /*beta=*/0, product.view()));
    add_in_loops(product.view(), problem.beta, problem.c);
  }

  // Expands a small symmetric or triangular A into a dense temporary, and multiplies with that. It
  // is never inlined, to keep the temporary out of the recursion's stack frames.
  [[gnu::noinline]] void multiply_from_copy(const Problem& problem) const {
    const DenseCopy operand(problem.a);
    add_in_loops(problem.a, /*beta=*/0, operand.view());
    multiply(gemm_problem(problem.alpha, operand.view(), problem.b, problem.beta, problem.c));
  }

  Level3Routines library_;
};

}  // namespace

// Looks the library's routines up on first use. Threads may race to do so: the first result is
// kept, and the others are discarded. Without memory, an empty table makes the call use plain
// loops.
const Level3Routines& HostBlas::routines() const noexcept {
  static constexpr Level3Routines kNoRoutines{};
  const Level3Routines* known = found_;
  if (known != nullptr) return *known;
  const ThreadStateGuard guard;
  try {
    auto fresh = std::make_unique<Level3Routines>(find_ ? find_() : kNoRoutines);
    return found_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  } catch (const std::bad_alloc&) {
    return kNoRoutines;
  }
}

void HostBlas::run(const Problem& problem) const noexcept {
  const InsideHostBlas inside;
  const RecursiveRunner runner(routines());
  for (Index i = 0; i < problem.count; ++i) runner.run(problem.item(i));
}

}  // namespace offblas
