#include "offload/client/schedule.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Multiplies by a triangle or solves with it, one panel of rows after another. All but the small
// blocks on the diagonal is the ordinary multiply, so a solve is substitution in another order.
class InPlaceSchedule {
 public:
  InPlaceSchedule(const Problem& problem, const TilePlan& plan, Workspace& workspace)
      : problem_(problem),
        plan_(plan),
        workspace_(workspace),
        steps_(workspace.steps()),
        solves_(problem.operation == Operation::triangular_solve),
        all_rows_{0, problem.m()} {}

  void emit() {
    if (plan_.keeps_triangle) whole_triangle_ = allocate(Factor::left, problem_.m());
    for_each_part({0, problem_.n()}, plan_.block_n, [&](Range cols) {
      cols_ = cols;
      known_ = allocate(Factor::right, cols.size());
      // A solve fills `known_` as it goes.
      if (!solves_) {
        for_each_part(all_rows_, plan_.panel_m, [&](Range rows) {
          const DeviceView panel = workspace_.upload(problem_.c.block({rows, cols}).transposed());
          steps_.run(command::Pack{panel, known_, rows.begin});
        });
      }
      for_each_part(
          all_rows_, plan_.panel_m, [&](Range rows) { emit_panel(rows); },
          problem_.runs_backward());
    });
  }

 private:
  PackedView allocate(Factor factor, Index rows) {
    return workspace_.allocate_packed({plan_.kernel, problem_.precision(), factor}, rows,
                                      problem_.m());
  }

  PackedView load_triangle(Range rows) {
    const PackedView packed = plan_.keeps_triangle ? whole_triangle_.block(rows, all_rows_)
                                                   : allocate(Factor::left, rows.size());
    if (!plan_.keeps_triangle || cols_.begin == 0) {
      const Block stored = problem_.a.shape.trimmed({rows, all_rows_});
      steps_.run(
          command::Pack{workspace_.upload(problem_.a.block(stored)), packed, stored.cols.begin});
    }
    return packed;
  }

  void emit_panel(Range rows) {
    const PackedView triangle = load_triangle(rows);
    const Block block{rows, cols_};
    const MatrixView host = in_delivery_order(problem_, block);
    const Region region = workspace_.allocate(Pool::result, delivery_bytes(problem_, block));
    const Region values = values_within(region, problem_, block);
    if (solves_) steps_.upload(host, values);
    DeviceView panel = dense_like(host, values);
    if (is_delivered_backward(problem_, block)) panel = panel.rows_reversed();

    const Range columns{0, cols_.size()};
    const Shape& shape = problem_.a.shape;
    // Adds what `part` of the rows takes from `depth`. Returns the factor for the next step's
    // result: the first step to touch a row scales a right-hand side, or discards old memory.
    const auto add = [&](Range part, Range depth, Scalar keep) -> Scalar {
      if (depth.is_empty()) return keep;
      const Range local = part.shifted(-rows.begin);
      workspace_.multiply({triangle.block(local, depth), known_.block(columns, depth),
                           panel.block({local, columns}), solves_ ? -1 : problem_.alpha, keep},
                          plan_.units);
      return 1;
    };
    const Scalar keep =
        add(rows, rows_needed_by(rows, all_rows_, shape), solves_ ? problem_.alpha : 0);
    const auto emit_leaf = [&](Range leaf) {
      const Scalar keep_leaf = add(leaf, rows_needed_by(leaf, rows, shape), keep);
      const Range local = leaf.shifted(-rows.begin);
      steps_.run(command::Triangle{{triangle.block(local, leaf), known_.block(columns, leaf),
                                    panel.block({local, columns}), problem_.alpha, keep_leaf},
                                   shape.lower,
                                   solves_});
    };
    for_each_part(rows, plan_.kernel.granule(), emit_leaf, problem_.runs_backward());
    workspace_.deliver(problem_, block, region, panel);
  }

  const Problem& problem_;
  const TilePlan& plan_;
  Workspace& workspace_;
  Steps& steps_;
  bool solves_;
  Range all_rows_;
  Range cols_;
  PackedView whole_triangle_{};
  PackedView known_{};  // The right factor: the input of a multiply, or the solution so far.
};

}  // namespace

void schedule_in_place(const Problem& problem, const TilePlan& plan, Workspace& workspace) {
  InPlaceSchedule(problem, plan, workspace).emit();
}

}  // namespace offblas
