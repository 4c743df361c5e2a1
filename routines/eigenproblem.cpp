#include "routines/eigenproblem.hpp"

#include "heuristics/value_limits.hpp"
#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Nothing if the device has gone wrong.
std::optional<Tridiagonal> fetch(Verifier& verifier, const DeviceTridiagonal& from,
                                 bool is_reversed) {
  const std::array views{verifier.fetch(from.diagonal), verifier.fetch(from.subdiagonal)};
  verifier.wait();
  // No element exceeds the norm of a matrix whose own are under 4.
  const double bound = 4 * static_cast<double>(from.diagonal.rows);
  std::array<std::vector<double>, 2> lines;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    with_element_type(views[i].precision, [&]<class Element>(Element) {
      for (Index row = 0; row < views[i].rows; ++row)
        lines[i].push_back(std::real(get<Element>(views[i], row, 0)));
    });
    if (!std::ranges::all_of(lines[i], [&](double each) { return std::abs(each) < bound; }))
      return std::nullopt;
    if (is_reversed) std::ranges::reverse(lines[i]);
  }
  return Tridiagonal{std::move(lines[0]), std::move(lines[1])};
}

// The selection goes by the values as the caller will see them.
double as_given(double value, double factor, Precision precision) {
  return is_double(precision) ? value / factor : static_cast<float>(value / factor);
}

}  // namespace

std::array<Work, 2> Eigenproblem::work() const {
  const Index n = a.rows, vectors = z ? selection.indices.size() : 0;
  const auto order = static_cast<double>(n);
  const double square = (is_complex(a.precision) ? 4 : 1) * order * order;
  return {Work{a.precision, Family::sytrd, n, n, n, 4 * square * order / 3, a.stored_bytes(), 1,
               kLatrdColumn * order},
          Work{a.precision, Family::gemm, n, vectors, n,
               flops_per_vector * square * static_cast<double>(vectors),
               static_cast<double>(n * vectors * element_bytes(a.precision))}};
}

Eigenproblem::Results Eigenproblem::run(Stream& stream) const {
  const Index n = a.rows;
  const Probed input = stream.upload(a);
  Results results{stream.unchanged(input)};
  if (!stream.is_dry()) {
    const Magnitudes inputs = stream.verifier().inputs();
    const double least = safe_minimum(a.precision);
    if (!inputs.is_finite() || inputs.largest < least || inputs.largest > 1 / least) return results;
    results.factor = std::ldexp(1, -std::ilogb(inputs.largest));
  }

  // As in LAPACK, an upper triangle is reduced from its far corner. Most signs then agree too.
  const auto turned = [&](const DeviceMatrix& rows) {
    return a.shape.lower ? rows : rows.rows_reversed();
  };
  const DeviceMatrix square = input.matrix.block(a.whole()), lower = stream.allocate(n, n);
  stream.copy_scaled(results.factor,
                     a.shape.lower ? square : square.rows_reversed().cols_reversed(), lower);
  const DeviceTridiagonal q = sytrd(stream, lower);

  // The probes, and beside them their product.
  constexpr Index kColumns = command::kProbeColumns;
  const DeviceMatrix both = stream.allocate_dense(n, 2 * kColumns);
  results.probes = input.probes;
  results.coordinates = both.col_range({0, kColumns});
  results.product = both.col_range({kColumns, 2 * kColumns});
  stream.copy(input.probes, results.coordinates);
  stream.copy_scaled(results.factor, results.upload.left, results.product);
  if (!stream.is_dry()) {
    auto reduced = fetch(stream.verifier(), q, !a.shape.lower);
    if (!reduced) throw failed_check();
    results.reduced = std::move(*reduced);
  }
  if (!z) q.ormtr(stream, /*is_adjoint=*/true, turned(both));

  results.values = stedc(stream, n, results.reduced, z ? std::optional(square) : std::nullopt);
  results.selected = selection.indices;
  if (!stream.is_dry()) {
    if (results.values.empty()) return results;
    const auto count_up_to = [&](double bound) {
      return std::ranges::count_if(results.values, [&](double value) {
        return as_given(value, results.factor, a.precision) <= bound;
      });
    };
    results.selected =
        selection.indices.within({count_up_to(selection.lower), count_up_to(selection.upper)});
  }
  if (!z) return results;

  // A range by value may begin at a column that cannot come down without staging.
  stream.stage_at_least(n * std::min(n, stream.blocking().transfer_columns(*z)) *
                        element_bytes(a.precision));

  // All vectors are made, since only all together can show that none is missing.
  q.ormtr(stream, /*is_adjoint=*/false, turned(square));
  if (!results.selected.is_empty())
    results.vectors = stream.seal(square.col_range(results.selected));
  const DeviceMatrix adjoint = square.transposed().conjugate();
  results.reduced = {results.values, {}};
  results.coordinates = stream.gemv(adjoint, results.probes);
  results.product = stream.gemv(adjoint, results.product);
  results.restored = stream.gemv(square, results.coordinates);
  return results;
}

Verdict Eigenproblem::check(Verifier& verifier, Results& results) const {
  if (results.values.empty()) return Verdict::unusual;
  const double norm = std::max(-results.values.front(), results.values.back());
  // The imaginary parts on the diagonal, which may be anything, have then set the scale.
  if (norm < 0.5 && is_complex(a.precision)) return Verdict::unusual;
  const Verdict verdict =
      first_failure({verifier.judge(results.upload),
                     verifier.judge_product(results.product, results.reduced.diagonal,
                                            results.reduced.beside, norm, results.coordinates)});
  if (verdict != Verdict::right || !z) return verdict;
  return verifier.judge_product(results.restored, std::vector<double>(a.rows, 1), {}, 1,
                                results.probes);
}

void Eigenproblem::write(Commit& commit, const Results& results) const {
  const Index found = results.selected.size();
  if (!results.values.empty()) {
    with_element_type(a.precision, [&]<class Element>(Element) {
      for (Index i = 0; i < found; ++i) {
        static_cast<RealOf<Element>*>(w)[i] = static_cast<RealOf<Element>>(
            as_given(results.values[results.selected.begin + i], results.factor, a.precision));
      }
    });
    if (count.data != nullptr) count.set(0, found);
    for (Index i = 0; supports.data != nullptr && i < 2 * found; ++i)
      supports.set(i, i % 2 == 0 ? 1 : a.rows);
    for (Index i = 0; failures.data != nullptr && i < found; ++i) failures.set(i, 0);
  }
  if (z && found > 0)
    commit.write_atomically(results.vectors, z->col_range({0, found}),
                            z->data == a.data ? a : MatrixView{});
}

}  // namespace offblas
