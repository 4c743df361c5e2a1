#include "offload/device_blas/emit.hpp"
#include "offload/device_blas/schedule.hpp"

namespace offblas {
namespace {

// Multiplies by a triangle or solves with it, one subblock of rows after another. All but the small
// blocks on the diagonal is the ordinary multiply, so a solve is substitution in another order.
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
      known_ = allocate(Operand::right, cols.size());
      // A solve fills `known_` as it goes.
      if (!solves_) {
        for_each_part(all_rows_, plan_.subblock_m, [&](Range rows) {
          const DeviceMatrix subblock =
              emitter_.upload(Operand::right, 0, problem_.c.transposed(), {cols, rows});
          steps_.run(command::Pack{subblock, known_, rows.begin});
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
    const MatrixView host = in_delivery_order(problem_, block);
    const Region region = emitter_.allocate(Pool::result, host.bytes());
    if (solves_) emitter_.upload_right_sides(block, region);
    DeviceMatrix subblock = dense_like(host, region);
    if (is_delivered_backward(problem_, block)) subblock = subblock.rows_reversed();

    const auto over = [&](Range depth, Scalar alpha, Scalar beta) {
      return command::Multiply{triangle.block({0, rows.size()}, depth),
                               known_.block({0, cols_.size()}, depth), subblock, alpha, beta};
    };
    const auto multiply = [&](const command::Multiply& product) {
      emitter_.multiply(product, plan_.units);
    };
    // The first step to touch a row scales a right-hand side, or discards old memory.
    const Scalar keep = solves_ ? problem_.alpha : 0;
    const Range others = rows_needed_by(rows, all_rows_, problem_.a.shape);
    if (!others.is_empty()) multiply(over(others, solves_ ? -1 : problem_.alpha, keep));
    emit_diagonal_block(
        steps_,
        {over(rows, problem_.alpha, others.is_empty() ? keep : 1), problem_.a.shape.lower, solves_},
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
  PackedView known_{};  // The right operand: the input of a multiply, or the solution so far.
};

}  // namespace

void schedule_in_place(const Problem& problem, const TilePlan& plan, TileEmitter& emitter) {
  InPlaceSchedule(problem, plan, emitter).emit();
}

}  // namespace offblas
