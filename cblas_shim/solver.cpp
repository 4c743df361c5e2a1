#include "cblas_shim/solver.hpp"

#include "cblas_shim/process.hpp"
#include "cblas_shim/thread_state_guard.hpp"
#include "host/factorisation.hpp"
#include "host/inversion.hpp"
#include "settings/clock.hpp"

namespace offblas {
namespace {

class SolverCall {
 public:
  SolverCall(Routine routine, Solver& solver, const HostBlas& host)
      : routine_(routine), solver_(solver), host_(host), process_(Process::get()) {}

  // The problem that takes most of the time.
  Problem main_problem() const {
    const Problem factorising =
        factorisation(solver_.factorisation, solver_.matrix, &solver_.factors);
    if (solver_.inverts) return solves(solver_.matrix).back();
    if (!solver_.right_sides) return factorising;
    const Problem solving = solves(*solver_.right_sides).back();
    return solver_.factorises && factorising.flops() > solving.flops() ? factorising : solving;
  }

  // False if nothing was done.
  bool run() {
    if (solver_.inverts) {
      return is_for_device(main_problem()) &&
             invert(solver_.matrix, solver_.factors.pivots, host_,
                    [this](const Problem& step) { run_step(step); });
    }
    if (solver_.factorises)
      run_step(factorisation(solver_.factorisation, solver_.matrix, &solver_.factors));
    if (solver_.right_sides && solver_.factors.info == 0) solve(*solver_.right_sides);
    return true;
  }

  Side side() const { return device_delivered_ ? Side::device : Side::host; }
  Seconds saved() const { return saved_; }

 private:
  std::array<Problem, 2> solves(const MatrixView& b) const {
    const MatrixView& a = solver_.matrix;
    std::array<MatrixView, 2> triangles{a, apply(Op::conjugate_transpose, a)};
    if (solver_.factorisation == Operation::lu) {
      triangles = {apply(solver_.op, a.as_triangle(Structure::unit_triangular, true)),
                   apply(solver_.op, a.as_triangle(Structure::triangular, false))};
    }
    if (!triangles[0].shape.lower) std::swap(triangles[0], triangles[1]);
    return {in_place(Operation::triangular_solve, 1, triangles[0], b),
            in_place(Operation::triangular_solve, 1, triangles[1], b)};
  }

  void solve(const MatrixView& b) {
    const Lapack& lapack = host_.lapack();
    const bool is_lu = solver_.factorisation == Operation::lu;
    const Pivots pivots = solver_.factors.pivots;
    if (!is_for_device(solves(b).back())) {
      const InsideHostBlas inside;
      return is_lu ? lapack.getrs("NTC"[static_cast<int>(solver_.op)], solver_.matrix, pivots, b)
                   : lapack.potrs(solver_.matrix, b);
    }
    if (is_lu && solver_.op == Op::none) lapack.swap_rows(b, pivots, {0, b.rows});
    for (const Problem& step : solves(b)) run_step(step);
    if (is_lu && solver_.op != Op::none) lapack.swap_rows(b, pivots, {0, b.rows}, /*undoes=*/true);
  }

  bool is_for_device(const Problem& problem) {
    const ThreadStateGuard guard;
    try {
      const Placement placement{process_.crew().foresee(problem, host_)};
      // Only the steps are timed, so a second opinion on the host is had from them too.
      if (placement.decision.target != Target::host ||
          placement.decision.reason == Reason::second_opinion)
        return true;
      log_call(process_.settings().log, routine_, {&problem, 1}, placement);
    } catch (const std::exception&) {
      // Out of memory.
    }
    return false;
  }

  void run_step(const Problem& step) {
    const TimedPlacement placed = place(routine_, {&step, 1}, host_, std::nullopt);
    device_delivered_ |= placed.device_delivered;
    saved_ += placed.saved;
    if (placed.solved) return;
    if (!step.is_factorisation()) {
      host_.run(step);
    } else if (placed.decision.reason == Reason::matrix_too_large) {
      finish_factorisation(step, 0, host_);  // The BLAS calls that it makes may still fit.
    } else {
      const InsideHostBlas inside;
      finish_factorisation(step, 0, host_);
    }
    // One that stops early says nothing of the host's speed.
    if (placed.forecast && (step.operation != Operation::cholesky || solver_.factors.info == 0)) {
      const ThreadStateGuard guard;
      process_.crew().note_host_time(*placed.forecast, now() - placed.end);
    }
  }

  Routine routine_;
  Solver& solver_;
  const HostBlas& host_;
  Process& process_;
  bool device_delivered_ = false;
  Seconds saved_ = 0;
};

}  // namespace

std::optional<Index> run_solver(Routine routine, Solver& solver, Handling handling,
                                const HostBlas& host,
                                const std::function<void()>& forward) noexcept {
  Process& process = Process::get();
  const Settings& settings = process.settings();
  SolverCall call(routine, solver, host);
  const Problem main = call.main_problem();
  std::optional<Reason> reason;
  Seconds start = 0;
  {
    const ThreadStateGuard guard;
    start = now();
    reason = handling == Handling::host_only ? Reason::nothing_to_multiply
                                             : plainly_for_host({&main, 1}, settings.mode);
    if (!reason && !host.lapack().is_complete(main.precision())) reason = Reason::incomplete_lapack;
  }
  if (reason && settings.log.shows_calls()) place(routine, {&main, 1}, host, reason);
  const bool has_run = !reason && call.run();
  if (!has_run) {
    const InsideHostBlas inside;
    forward();
  }
  if (!settings.report_file.empty() && handling != Handling::host_only) {
    const ThreadStateGuard guard;
    process.report().count(routine, {&main, 1}, call.side());
    process.report().add_time(routine, call.side(), now() - start, call.saved());
  }
  return has_run ? std::optional(solver.factors.info) : std::nullopt;
}

}  // namespace offblas
