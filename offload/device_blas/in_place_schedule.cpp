#include "offload/device_blas/emit.hpp"
#include "offload/device_blas/schedule.hpp"

namespace offblas {
namespace {

// Emits trmm or trsm, one subblock of rows after another. Only the small blocks on the diagonal
// need the triangle kernel. All else is the ordinary multiply, so a solve is substitution in
// another order.
class InPlaceSchedule {
 public:
  InPlaceSchedule(const Problem& problem, const TilePlan& plan, TileEmitter& emitter)
      : problem_(problem),
        plan_(plan),
        emitter_(emitter),
        steps_(emitter.steps()),
        solves_(problem.operation == Operation::triangular_solve),
        all_rows_{0, problem.m()} {}

  void emit() {
    if (plan_.keeps_triangle) whole_triangle_ = allocate(Operand::left, problem_.m());
    for_each_part({0, problem_.n()}, plan_.block_n, [&](Range cols) {
      cols_ = cols;
      right_operand_ = allocate(Operand::right, cols.size());
      // A multiply uploads its whole right operand first. A solve instead fills `right_operand_`
      // with each block of rows that it has solved.
      if (!solves_) {
        for_each_part(all_rows_, plan_.subblock_m, [&](Range rows) {
          const DeviceMatrix subblock =
              emitter_.upload(Operand::right, 0, problem_.c.transposed(), {cols, rows});
          steps_.run(command::Pack{subblock, right_operand_, rows.begin});
        });
      }
      for_each_part(
          all_rows_, plan_.subblock_m, [&](Range rows) { emit_subblock(rows); },
          problem_.runs_backward());
    });
  }

 private:
  PackedView allocate(Operand operand, Index rows) {
    return emitter_.allocate_packed({plan_.kernel, problem_.precision(), operand}, rows,
                                    problem_.m());
  }

  PackedView load_triangle(Range rows) {
    const PackedView packed = plan_.keeps_triangle ? whole_triangle_.block(rows, all_rows_)
                                                   : allocate(Operand::left, rows.size());
    if (!plan_.keeps_triangle || cols_.begin == 0) {
      const Block stored = problem_.a.shape.trimmed({rows, all_rows_});
      steps_.run(command::Pack{emitter_.upload(Operand::left, 0, problem_.a, stored), packed,
                               stored.cols.begin});
    }
    return packed;
  }

  void emit_subblock(Range rows) {
    const PackedView triangle = load_triangle(rows);
    const Block block{rows, cols_};
    const MatrixView host = in_write_order(problem_, block);
    const Region region = emitter_.allocate(Pool::result, host.bytes());
    if (solves_) emitter_.upload_right_sides(block, region);
    DeviceMatrix subblock = dense_like(host, region);
    if (is_written_backward(problem_, block)) subblock = subblock.rows_reversed();

    const auto product_over = [&](Range depth, Scalar alpha, Scalar beta) {
      return command::Multiply{triangle.block({0, rows.size()}, depth),
                               right_operand_.block({0, cols_.size()}, depth), subblock, alpha,
                               beta};
    };
    const auto multiply = [&](const command::Multiply& product) {
      emitter_.multiply(product, plan_.units);
    };
    // The first step that touches these rows multiplies them by this factor: alpha for a solve's
    // right-hand side, and zero for a multiply's old memory.
    const Scalar keep = solves_ ? problem_.alpha : 0;
    const Range others = rows_needed_by(rows, all_rows_, problem_.a.shape);
    if (!others.is_empty()) multiply(product_over(others, solves_ ? -1 : problem_.alpha, keep));
    emit_diagonal_block(steps_,
                        {product_over(rows, problem_.alpha, others.is_empty() ? keep : 1),
                         problem_.a.shape.lower, solves_},
                        multiply);
    emitter_.deliver(block, region);
  }

  const Problem& problem_;
  const TilePlan& plan_;
  TileEmitter& emitter_;
  Steps& steps_;
  bool solves_;
  Range all_rows_;
  Range cols_;
  PackedView whole_triangle_{};
  // The packed right operand: the input of a multiply, or the rows of the solution so far.
  PackedView right_operand_{};
};

}  // namespace

void schedule_in_place(const Problem& problem, const TilePlan& plan, TileEmitter& emitter) {
  InPlaceSchedule(problem, plan, emitter).emit();
}

}  // namespace offblas
