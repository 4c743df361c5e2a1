#include "cblas_shim/solver.hpp"

#include "cblas_shim/process.hpp"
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

  // False if nothing was done: a call that has no use for the device is the host's own to make.
  bool run() {
    if (solver_.inverts) {
      return is_for_device(main_problem()) &&
             invert(solver_.matrix, solver_.factors.pivots, host_,
                    [this](const Problem& step) { run_step(step); });
    }
    if (solver_.factorises) {
      const Problem step = factorisation(solver_.factorisation, solver_.matrix, &solver_.factors);
      const TimedPlacement placed = place_step(step);
      if (!placed.solved) {
        reason_ = placed.decision.reason;
        expect_of_whole_call(step, placed);
        if (!solver_.right_sides || reason_ == Reason::unusual_matrix ||
            !is_for_device(solves(*solver_.right_sides).back()))
          return false;
        const InsideHostBlas inside;
        finish_factorisation(step, 0, host_);
        if (solver_.factors.info == 0) note_host_time(placed);
      }
    } else if (!is_for_device(main_problem())) {
      return false;
    }
    if (solver_.right_sides && solver_.factors.info == 0) solve(*solver_.right_sides);
    return true;
  }

  // Makes the call as it came.
  void run_on_host(const std::function<Index()>& forward) const {
    const auto start = std::chrono::steady_clock::now();  // Seconds would raise a flag.
    std::optional<InsideHostBlas> inside;
    // Otherwise the BLAS calls that it makes may still fit.
    if (reason_ != Reason::matrix_too_large) inside.emplace();
    const Index info = forward();
    // One that stops early says nothing of the host's speed.
    if (!forecast_ || (solver_.factorisation == Operation::cholesky && info != 0)) return;
    const ThreadStateGuard guard;
    process_.crew().note_host_time(
        *forecast_,
        std::chrono::duration<Seconds>(std::chrono::steady_clock::now() - start).count());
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
    if (solver_.factorises && !is_for_device(solves(b).back())) {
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
      const Placement placement = process_.crew().foresee(problem, host_);
      if (placement.decision.target != Target::host) return true;
      expect_of_whole_call(problem, placement);
      log_call(process_.settings().log, routine_, {&problem, 1}, placement);
    } catch (const std::exception&) {
      // Out of memory.
    }
    return false;
  }

  TimedPlacement place_step(const Problem& step) {
    TimedPlacement placed = place(routine_, {&step, 1}, host_, std::nullopt);
    device_delivered_ |= placed.device_delivered;
    saved_ += placed.saved;
    return placed;
  }

  void run_step(const Problem& step) {
    const TimedPlacement placed = place_step(step);
    if (placed.solved) return;
    host_.run(step);
    note_host_time(placed);
  }

  void note_host_time(const TimedPlacement& placed) {
    const ThreadStateGuard guard;
    if (placed.forecast) process_.crew().note_host_time(*placed.forecast, now() - placed.end);
  }

  // The whole call's time says how fast the host is at its main problem.
  void expect_of_whole_call(const Problem& step, const Placement& placed) {
    const ThreadStateGuard guard;
    if (!placed.forecast || step.operation != main_problem().operation) return;
    double flops = solver_.inverts ? step.flops() * 4 / 3 : 0;
    if (solver_.factorises)
      flops += factorisation(solver_.factorisation, solver_.matrix, nullptr).flops();
    if (solver_.right_sides) flops += 2 * solves(*solver_.right_sides).back().flops();
    forecast_ = {placed.forecast->calls, placed.forecast->modelled * flops / step.flops()};
  }

  Routine routine_;
  Solver& solver_;
  const HostBlas& host_;
  Process& process_;
  bool device_delivered_ = false;
  Seconds saved_ = 0;
  std::optional<Reason> reason_;
  std::optional<HostForecast> forecast_;
};

}  // namespace

std::optional<Index> run_solver(Routine routine, Solver& solver, Handling handling,
                                const HostBlas& host,
                                const std::function<Index()>& forward) noexcept {
  Process& process = Process::get();
  const Settings& settings = process.settings();
  SolverCall call(routine, solver, host);
  const Problem main = call.main_problem();
  const bool is_for_host = needs_host_arithmetic();
  std::optional<Reason> reason;
  Seconds start = 0;
  {
    const ThreadStateGuard guard;
    start = now();
    reason = handling == Handling::host_only ? Reason::nothing_to_multiply
                                             : plainly_for_host({&main, 1}, settings.mode);
    if (!reason && is_for_host) reason = Reason::host_arithmetic;
    if (!reason && !host.lapack().is_complete(main.precision())) reason = Reason::incomplete_lapack;
  }
  if (reason && settings.log.shows_calls()) place(routine, {&main, 1}, host, reason);
  const bool has_run = !reason && call.run();
  if (!has_run) call.run_on_host(forward);
  if (!settings.report_file.empty() && handling != Handling::host_only) {
    const ThreadStateGuard guard;
    process.report().count(routine, {&main, 1}, call.side());
    process.report().add_time(routine, call.side(), now() - start, call.saved());
  }
  return has_run ? std::optional(solver.factors.info) : std::nullopt;
}

}  // namespace offblas
