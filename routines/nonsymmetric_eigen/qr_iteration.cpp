#include "routines/nonsymmetric_eigen/qr_iteration.hpp"

#include "heuristics/qr_iteration_plan.hpp"
#include "kernels/schur/chain_layout.hpp"
#include "offload/device_blas/composition/host_passes.hpp"
#include "routines/nonsymmetric_eigen/early_deflation.hpp"

namespace offblas {
namespace {

// The state of the iteration. U lies directly above H in one device matrix, since both are
// multiplied from the right by the same transformations.
class Iteration {
 public:
  // The spare row below H lets the last column of `band` lie inside the matrix.
  Iteration(Stream& stream, Index order, const Lapack* lapack)
      : stream_(stream),
        lapack_(lapack),
        order_(order),
        stacked_(stream.allocate(2 * order + 1, order).row_range({0, 2 * order})),
        unconverged_(order) {}

  DeviceMatrix u() const { return stacked_.row_range({0, order_}); }
  DeviceMatrix h() const { return stacked_.row_range({order_, 2 * order_}); }

  // The three diagonals of the first columns of H, as `is_negligible_subdiagonal` takes them.
  DeviceMatrix band(Index cols) const {
    DeviceMatrix view = stacked_.block({{order_ - 1, order_ + 2}, {0, cols}});
    ++view.col_stride;
    return view;
  }

  // Iterates until H is in Schur form, and returns whether it has got there.
  bool run() {
    plan_widest_update();
    find_splits();
    for (Index look = 0; unconverged_ > 0; ++look) {
      if (looks_in_vain_ > kMostLooksInVain) return false;
      deflate_and_sweep(/*is_sweep_planned=*/look % planned_looks_per_sweep(unconverged_) == 0);
    }
    return true;
  }

  // The rounding errors of the iteration, counted in summations over a whole row, each of which
  // rounds order / 2 times on average. A reflector rounds the six rows and columns that it changes
  // about four times, if its own departure from orthogonality is counted.
  double passes() const { return 2 * 6 * 4 * reflectors_ / static_cast<double>(order_ * order_); }

 private:
  // The trailing rows of the unconverged part that the host looks at next.
  Range window() const {
    return {std::max<Index>(0, unconverged_ - 1 - deflation_window(h().precision, unconverged_)),
            unconverged_};
  }
  void read_window() {
    if (unconverged_ > 0) window_ = stream_.read(h().block({window(), window()}));
  }

  // No update of the rows behind a window needs more memory than this one would.
  void plan_widest_update() {
    const Range rows{0, window().size()};
    stream_.run_if(/*is_called_for=*/false, [&] {
      stream_.gemm(1, u().block({rows, rows}), h().row_range(rows), 0, h().row_range(rows));
    });
  }

  // Sets the negligible subdiagonal elements to zero, since a bulge that passes one loses its
  // shifts. It also reads the next window.
  void find_splits() {
    const Future fetched = stream_.read(band(unconverged_));
    read_window();
    bool has_new_zeros = false;
    splits_.clear();
    // The vector always has its full length, so that the plan does not depend on the data.
    const HostMatrix subdiagonal = stream_.host_vector(order_, [&](Index col) {
      if (col + 1 >= unconverged_) return Scalar{};
      const Scalar value = element_at(fetched.get(), 2, col);
      if (!is_negligible_subdiagonal(fetched.get(), col + 1)) return value;
      splits_.push_back(col + 1);
      has_new_zeros |= value != 0.0;
      return Scalar{};
    });
    stream_.run_if(has_new_zeros, [&] {
      const Arena::Scope scope(stream_.arena());
      stream_.copy(stream_.upload_vector(subdiagonal).col_range({0, unconverged_ - 1}),
                   band(unconverged_ - 1).row_range({2, 3}));
      read_window();
    });
  }

  // The first row of the window from which on it is split from all rows before, if there is one.
  std::optional<Index> first_separate_row(const MatrixView& values) const {
    if (window().begin == first_row_of_block()) return 0;
    for (Index row = 1; row < values.rows; ++row) {
      if (element_at(values, row, row - 1) == 0.0) return row;
    }
    return std::nullopt;
  }

  // The first row of the block that the window begins in.
  Index first_row_of_block() const {
    const auto behind = std::ranges::upper_bound(splits_, window().begin);
    return behind == splits_.begin() ? 0 : *std::prev(behind);
  }

  // Has the host deflate the window. `changes` receives the new window and, beside it, the
  // transformation that leads to it. The result has shifts only if a sweep is due.
  Deflation deflate(const MatrixView& changes) {
    const Index size = changes.rows;
    const MatrixView values = changes.col_range({0, size});
    const MatrixView transformation = changes.col_range({size, 2 * size});
    std::memcpy(values.data, window_.get().data, values.bytes());
    const std::optional<Index> first = first_separate_row(values);
    Deflation found = first ? finish_separate_rows(*lapack_, values, *first, transformation)
                            : deflate_early(*lapack_, values, transformation);
    looks_in_vain_ = found.converged > 0 ? 0 : looks_in_vain_ + 1;
    if (first || !is_sweep_due(found.converged, size)) return {found.converged};
    if (found.shifts.empty() ||
        (looks_in_vain_ > 0 && looks_in_vain_ % kLooksBeforeExceptionalShifts == 0))
      found.shifts = exceptional_shifts(values.row_range({0, size - found.converged}));
    return found;
  }

  void deflate_and_sweep(bool is_sweep_planned) {
    const Arena::Scope scope(stream_.arena());
    const Range rows = window(), behind{rows.end, order_};
    const Index size = rows.size(), first = first_row_of_block();
    const Deflation planned =
        rows.begin == 0 ? Deflation{size}
                        : Deflation{planned_convergence(size),
                                    std::vector<ShiftPair>(is_sweep_planned ? size / 2 : 0)};
    const HostMatrix changes = stream_.host_matrix(size, 2 * size);
    const Deflation found = stream_.decide_on_host(planned, [&] { return deflate(changes); });
    stream_.price_serial_flops(deflation_flops(h().precision, size));
    unconverged_ -= found.converged;

    // A window that has yielded nothing stays as it was.
    if (found.converged > 0) {
      // The Schur form of a window takes about two reflectors for each of its elements.
      reflectors_ += 2 * static_cast<double>(size * size);
      const DeviceMatrix sent = stream_.upload_vector(changes).reshaped(size, 2 * size);
      const DeviceMatrix transformation = sent.col_range({size, 2 * size});
      const DeviceMatrix above = stacked_.block({{0, order_ + rows.begin}, rows});
      stream_.copy(sent.col_range({0, size}), h().block({rows, rows}));
      stream_.gemm(1, above, transformation, 0, above);
      // The columns behind the window are updated while the host works on the next one.
      if (found.shifts.empty()) read_window();
      if (!behind.is_empty()) {
        const DeviceMatrix right = h().block({rows, behind});
        stream_.gemm(1, transformation.adjoint(), right, 0, right);
      }
    }
    // The number of bulges depends on the rows that were unconverged before this deflation. So no
    // sweep needs more memory than the first sweep of the dry run, whatever has converged.
    if (!found.shifts.empty()) {
      sweep({first, unconverged_}, found.shifts,
            bulges_of_sweep(std::ssize(found.shifts), rows.end - first));
    }
  }

  // Chases `bulges` bulges through the rows `active`. They take the shifts in turn, over and over.
  void sweep(Range active, const std::vector<ShiftPair>& shifts, Index bulges) {
    constexpr Index kValues = ChainLayout::kShiftValues;
    const HostMatrix values = stream_.host_vector(kValues * bulges, [&](Index at) {
      const ShiftPair& pair = shifts[at / kValues % shifts.size()];
      return std::array<Scalar, kValues>{pair.first, pair.second, pair.imaginary}[at % kValues];
    });
    const ChainLayout layout(h().precision);
    stream_.run(command::ChaseBulges{
        .matrix = stacked_,
        .shifts = stream_.upload_vector(values).reshaped(kValues, bulges),
        .reflectors =
            stream_.allocate_dense(layout.values_per_round(), ceil_div(bulges, layout.bulges)),
        .active = active});
    reflectors_ += static_cast<double>(bulges * active.size());
    find_splits();
  }

  Stream& stream_;
  const Lapack* lapack_;
  Index order_;
  DeviceMatrix stacked_;
  Index unconverged_;  // The rows from this one on are in Schur form.
  Future window_{};
  // The rows that had a zero to the left of the diagonal after the last sweep, in ascending order.
  std::vector<Index> splits_;
  Index looks_in_vain_ = 0;
  double reflectors_ = 0;  // The number of reflectors of order 3 so far.
};

// Whether the three diagonals are those of a Schur form. In a real one, each 2 x 2 block has equal
// elements on its diagonal, and elements of opposite signs beside them.
bool is_standard_schur_form(const MatrixView& band) {
  const auto at = [&](Index row, Index col) { return element_at(band, row, col).real(); };
  for (Index col = 0; col + 1 < band.cols; ++col) {
    if (element_at(band, 2, col) == 0.0) continue;
    if (is_complex(band.precision) || (col > 0 && at(2, col - 1) != 0) ||
        at(1, col) != at(1, col + 1) || (at(2, col) < 0) == (at(0, col + 1) < 0))
      return false;
  }
  return true;
}

}  // namespace

// The host's time is half in products, and half in deflation windows and in chasing bulges.
std::array<Work, 1> QrIteration::work() const {
  const auto n = static_cast<double>(a.rows);
  const auto per_term = static_cast<double>(flops_per_term(a.precision));
  return {Work{.precision = a.precision,
               .family = Family::hseqr,
               .m = a.rows,
               .n = a.rows,
               .k = a.rows,
               .flops = per_term * (u ? 4 : 1.5) * n * n * n,
               .bytes = 2 * static_cast<double>(a.bytes()),
               .panel_work = 20 * n,
               .serial_flops = std::sqrt(per_term) * std::min(700.0, 5 * n) * n * n}};
}

// The check is adjoint(U) * (H * x) = T * (adjoint(U) * x), and that U is unitary. So the device
// computes U and all of T even for a caller who wants only eigenvalues.
QrIteration::Results QrIteration::run(Stream& stream) const {
  Iteration iteration(stream, a.rows, lapack);
  const Probed input = stream.upload(a, iteration.h());
  const std::optional<double> factor = stream.unit_scale_of_inputs();
  if (!factor) return {};
  const Equation arrived = stream.arrived(input);
  stream.copy_scaled(*factor, input.matrix, iteration.h());
  stream.laset(iteration.u(), /*is_unit=*/true);
  if (!iteration.run()) return {};
  stream.copy_scaled(1 / *factor, input.matrix, iteration.h());

  Results results{.t = stream.seal(input.matrix),
                  .u = u ? stream.seal(iteration.u()) : Sealed{},
                  .band = stream.read(iteration.band(a.rows))};
  const DeviceMatrix inverse = iteration.u().adjoint();
  Equation similarity = stream.equation(
      stream.probe_product(input.matrix, stream.probe_product(inverse, input.probes)),
      {stream.probe_product(inverse, input.product.on_device)},
      {.measure = Tolerance::Measure::unitary_residual, .further_passes = iteration.passes()});
  const Equation orthogonality = stream.orthonormal(
      iteration.u(), input.probes,
      {.measure = Tolerance::Measure::unitary_residual, .further_passes = iteration.passes()});
  stream.on_host([&] { similarity.tolerance.norm = largest_terms(similarity.left.get()); });
  results.equations = {arrived, similarity, orthogonality};
  return results;
}

Verdict QrIteration::check(Stream& stream, Results& results) {
  if (results.equations.empty()) return Verdict::unusual;
  const Verdict verdict = stream.judge(results.equations);
  if (verdict != Verdict::right) return verdict;
  // Scaling T back can make a tiny element of a block underflow, which is no fault of the device.
  return is_standard_schur_form(results.band.get()) ? Verdict::right : Verdict::doubtful;
}

void QrIteration::write(Commit& commit, const Results& results) const {
  commit.write_atomically(results.t, t, /*overwritten=*/nullptr);
  if (u) commit.write_atomically(results.u, *u, /*overwritten=*/nullptr);
}

Index QrIteration::finish(const Progress& progress, const HostBlas& host) const {
  if (progress.is_complete) return 0;
  const Index n = a.rows;
  copy_stored(host, a, t);
  const auto hseqr = [&](auto... eigenvalues) {
    return host.lapack.call("fortran_hseqr", u ? 'S' : 'E', u ? 'I' : 'N', n, Index{1}, n, t,
                            eigenvalues..., u.value_or(t), workspace.at(2 * n, 0),
                            workspace.rows - 2 * n);
  };
  const Index info =
      is_complex(a.precision) ? hseqr(workspace.data) : hseqr(workspace.data, workspace.at(n, 0));
  if (u) return info;
  // Without the Schur form hseqr may leave anything in T, so the diagonal blocks are made up from
  // the eigenvalues.
  const auto imaginary = [&](Index row, Index) {
    return is_complex(a.precision) ? 0 : std::max(0.0, element_at(workspace, n + row, 0).real());
  };
  fill_matrix(t.diagonal(), [&](Index row, Index) { return element_at(workspace, row, 0); });
  fill_matrix(t.col_range({1, n}).diagonal(), imaginary);
  fill_matrix(t.row_range({1, n}).diagonal(), [&](Index row, Index) { return -imaginary(row, 0); });
  return info;
}

}  // namespace offblas
