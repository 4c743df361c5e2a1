#include "routines/lauum.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Each block of rows of L adds its share to the columns that it reaches.
void lauum(Stream& stream, const DeviceMatrix& l, const DeviceMatrix& to) {
  const Blocking& blocking = stream.blocking();
  const Index granule = blocking.kernel.granule(), strip = blocking.triangle_strip(l.rows);
  stream.laset(to);
  Index turn = 0;
  for_each_part({0, l.rows}, blocking.block, [&](Range rows) {
    const auto transpose_of = [&](Range cols) { return l.shaped_block({rows, cols}).transposed(); };
    const PackedView adjoint = stream.pack(transpose_of({0, rows.end}).conjugate(),
                                           Scratch::adjoint, turn++ % kBlockSlots);
    for_each_part({0, rows.end}, strip, [&](Range cols) {
      const Index slot = cols.begin / strip % kStripSlots;
      const Range down{cols.begin / granule * granule, rows.end};  // It must begin with a tile.
      stream.gemm(
          {adjoint.block(down, {0, rows.size()}),
           stream.pack(transpose_of(cols), Scratch::known, slot), to.block({down, cols}), 1, 1},
          slot);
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

Lauum::Results Lauum::run(Stream& stream) const {
  const Probed l = stream.upload(lower());
  Results results = multiply(stream, l, stream.allocate(a.rows, a.rows));
  results.triangle = stream.unchanged(l);
  return results;
}

Lauum::Results Lauum::multiply(Stream& stream, const Probed& l, const DeviceMatrix& to) {
  const DeviceMatrix wanted = stream.gemv(l.matrix.transposed().conjugate(), l.product.on_device);
  const DeviceMatrix product = to.as_triangle(Structure::hermitian, true);
  lauum(stream, l.matrix, to.row_range({0, to.rows}));
  return {stream.seal(product), {}, stream.equation(wanted, {stream.gemv(product, l.probes)})};
}

Verdict Lauum::check(Verifier& verifier, Results& results) const {
  const MatrixView diagonal = verifier.fetch(results.product.matrix.diagonal());
  verifier.wait();
  // Where whole sums underflow, the host's rounding counts.
  const bool is_tiny = with_element_type(a.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < a.rows; ++i) {
      if (std::abs(std::real(get<Element>(diagonal, i, 0))) < safe_minimum(a.precision))
        return true;
    }
    return false;
  });
  return first_failure({verifier.judge(results.triangle),
                        is_tiny ? Verdict::unusual : Verdict::right,
                        verifier.judge(results.residual)});
}

void Lauum::write(Commit& commit, const Results& results) const {
  commit.write(results.product,
               is_complex(a.precision) ? lower().as_triangle(Structure::hermitian, true) : lower());
}

Index Lauum::finish_with(const char* routine, const Progress& progress,
                         const HostBlas& host) const {
  const Range rest{progress.columns[0], a.rows};
  return rest.is_empty()
             ? 0
             : host.lapack.call(routine, uplo_of(a), rest.size(), a.block({rest, rest}));
}

}  // namespace offblas
