#include "routines/cholesky/lauum.hpp"

namespace offblas {
namespace {

// Computes the lower triangle of adjoint(L) * L in `to`, as a sum over blocks of rows of L. A block
// that ends at row r is zero from column r on, so it adds only to the leading r-by-r square.
void lauum(Stream& stream, const DeviceMatrix& l, const DeviceMatrix& to) {
  const Blocking& blocking = stream.blocking();
  const Index granule = blocking.kernel.granule(), strip = blocking.triangle_strip(l.rows);
  stream.laset(to);
  for_each_part({0, l.rows}, blocking.block, [&](Range rows) {
    const Arena::Scope scope(stream.arena(), Arena::Reuse::late);
    const auto transpose_of = [&](Range cols) { return l.shaped_block({rows, cols}).transposed(); };
    const PackedView adjoint = stream.pack(Operand::left, transpose_of({0, rows.end}).conjugate());
    stream.for_each_strip({0, rows.end}, strip, [&](Range cols) {
      // A block of a packed operand must start at a tile boundary, so the first row is rounded
      // down.
      const Range down{cols.begin / granule * granule, rows.end};
      stream.gemm({adjoint.block(down, {0, rows.size()}),
                   stream.pack(Operand::right, transpose_of(cols)), to.block({down, cols}),
                   /*alpha=*/1, /*beta=*/1});
    });
  });
}

}  // namespace

std::array<Work, 1> Lauum::work() const {
  Work all = work_of(in_place(Operation::triangular_multiply, 1, a, a.as_general()));
  all.flops /= 3;
  all.bytes = 2 * a.stored_bytes();
  return {all};
}

bool Lauum::is_plainly_unusual(const HostBlas& /*host*/) const { return !is_real(a.diagonal()); }

CheckedResult Lauum::run(Stream& stream) const {
  const Probed l = stream.upload(lower());
  CheckedResult product = multiply(stream, l, stream.allocate(a.rows, a.rows), {});
  product.equations.insert(product.equations.begin(), stream.unchanged(l));
  return product;
}

CheckedResult Lauum::multiply(Stream& stream, const Probed& l, const DeviceMatrix& to,
                              std::vector<Equation> earlier) {
  const DeviceMatrix wanted = stream.probe_product(l.matrix.adjoint(), l.product.on_device);
  const DeviceMatrix product = to.as_triangle(Structure::hermitian, /*lower=*/true);
  lauum(stream, l.matrix, to.row_range({0, to.rows}));
  const Sealed sealed = stream.seal(product);
  earlier.push_back(stream.equation(wanted, {stream.probe_product(product, l.probes)}));
  return {sealed, earlier};
}

Verdict Lauum::check(Stream& stream, CheckedResult& results) const {
  const HostMatrix diagonal = stream.read(results.result.matrix.diagonal()).get();
  // A diagonal element near the underflow threshold means that a whole sum has underflowed. The
  // result then depends on the order of the operations, so the host must compute it.
  bool is_tiny = false;
  for (Index i = 0; i < a.rows; ++i)
    is_tiny |= std::abs(element_at(diagonal, i, 0).real()) < safe_minimum(a.precision);
  // The last equation verifies the product itself. Underflow would make that equation fail without
  // any fault of the device's, so it is left out when a diagonal element is tiny.
  const Verdict verdict = stream.judge(
      std::span(results.equations).first(results.equations.size() - (is_tiny ? 1 : 0)));
  return verdict == Verdict::right && is_tiny ? Verdict::unusual : verdict;
}

void Lauum::write(Commit& commit, const CheckedResult& results) const {
  commit.write(results.result, is_complex(a.precision)
                                   ? lower().as_triangle(Structure::hermitian, /*lower=*/true)
                                   : lower());
}

Index Lauum::finish_with(const char* routine, const Progress& progress,
                         const HostBlas& host) const {
  const Range rest{progress.columns[0], a.rows};
  return rest.is_empty()
             ? 0
             : host.lapack.call(routine, uplo_of(a), rest.size(), a.block({rest, rest}));
}

}  // namespace offblas
