#include "routines/linpack/limited_pivoting.hpp"

namespace offblas {
namespace {

// A column's fate is certain only if its remaining length is this far from the tolerance. The
// margin covers the rounding errors of both factorisations, which nearly dependent earlier columns
// magnify.
constexpr double kCertaintyMargin = 4;

// dqrdc2 tracks each column's length by subtracting squares, and measures it afresh when one step
// has shrunk its square by this factor.
constexpr double kRemeasuringDrop = 1e-6;

enum class ColumnFate { kept, aliased, uncertain };

// Judges one column. `column` has its elements in the triangular factor: first its coordinates
// along the `kept` earlier columns, and then the part that those cannot explain. `squares` is
// scratch.
ColumnFate fate_of(std::span<const double> column, Index kept, double tolerance, Index rows,
                   std::vector<long double>& squares) {
  // squares[i] is the square of the column's length after i reflections.
  squares.assign(column.size() + 1, 0);
  for (Index i = std::ssize(column) - 1; i >= 0; --i)
    squares[i] = squares[i + 1] + static_cast<long double>(column[i]) * column[i];
  const long double original = std::sqrt(squares[0]), least = safe_minimum(Precision::f64);
  if (original == 0) return tolerance > 0 ? ColumnFate::aliased : ColumnFate::uncertain;
  if (!std::isgreater(squares[0], least) || squares[0] > 1 / least) return ColumnFate::uncertain;

  // dqrdc2 decides by its tracked length. The error in the square of that is proportional to the
  // square at the last measurement, and grows with the steps like a random walk.
  const double roundoff = unit_roundoff(Precision::f64);
  const double relative_drift = 16 * roundoff * std::sqrt(static_cast<double>(kept + 1));
  long double drift = relative_drift * squares[0];
  for (Index step = 0; step < kept; ++step) {
    if (squares[step + 1] + drift < kRemeasuringDrop * (squares[step] - drift))
      drift = relative_drift * squares[step + 1];
  }
  const long double longest = std::sqrt(squares[kept] + drift),
                    shortest = std::sqrt(std::max(0.0L, squares[kept] - drift));
  const double noise = 4 * roundoff * std::sqrt(static_cast<double>(rows));
  if (kCertaintyMargin * longest < tolerance * original) return ColumnFate::aliased;
  return shortest > kCertaintyMargin * std::max(tolerance, noise) * original
             ? ColumnFate::kept
             : ColumnFate::uncertain;
}

}  // namespace

// The triangular factor has the same lengths and angles between its columns as the matrix has, so
// the pivoting can be replayed on that small matrix. Leaving out an aliased column gives each later
// one an element more below the new diagonal, which a short reflection removes.
std::optional<LimitedPivoting> find_aliased_columns(const ScratchQr& qr, double tolerance,
                                                    const Lapack& lapack) {
  const MatrixView& r = qr.matrix;
  LimitedPivoting found;
  Index& kept = found.rank;
  std::vector<Index> aliased;
  std::vector<long double> squares;
  for (Index col = 0; col < r.cols; ++col) {
    // dqrdc2 judges no further columns once it has kept as many as there are rows.
    if (kept == r.rows) {
      found.sources.push_back(col);
      continue;
    }
    const Range unexplained{kept, std::min(col + 1, r.rows)};
    const std::span column(reinterpret_cast<const double*>(r.at(0, col)), unexplained.end);
    const ColumnFate fate = fate_of(column, kept, tolerance, r.rows, squares);
    if (fate == ColumnFate::uncertain) return std::nullopt;
    (fate == ColumnFate::aliased ? aliased : found.sources).push_back(col);
    if (fate == ColumnFate::aliased) continue;
    ++kept;
    if (unexplained.size() == 1 || col + 1 == r.cols) continue;
    constexpr Index kIncrement = 1;
    double tau = 0;
    std::byte* reflector = r.at(unexplained.begin, col);
    lapack.call("larfg", unexplained.size(), reflector, r.at(unexplained.begin + 1, col),
                kIncrement, &tau);
    store(r, unexplained.begin, col, 1.0);
    const MatrixView later = r.block({unexplained, {col + 1, r.cols}});
    lapack.call("fortran_larf", 'L', later.rows, later.cols, reflector, kIncrement, tau, later,
                qr.workspace.data);
  }
  found.sources.insert(found.sources.end(), aliased.begin(), aliased.end());
  return found;
}

}  // namespace offblas
