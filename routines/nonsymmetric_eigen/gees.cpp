#include "routines/nonsymmetric_eigen/gees.hpp"

#include "routines/nonsymmetric_eigen/balancing.hpp"

namespace offblas {
namespace {

// Asks the caller's function about each eigenvalue in the caller's arrays. A conjugate pair is
// selected if either of its members is. The function takes one complex argument or two real ones.
void ask_selector(const Gees& call, const QuasiTriangle& t, const Integers& answers) {
  const auto select = std::bit_cast<std::int32_t (*)(In, In)>(call.selector.value().address);
  const auto address = [&](In array, Index row) -> In {
    return array == nullptr ? nullptr
                            : col_major(call.a.precision, array, row + 1, 1, 1).at(row, 0);
  };
  for (Index row = 0; row < t.order(); ++row) {
    const bool is_selected = select(address(call.eigenvalues.values, row),
                                    address(call.eigenvalues.imaginary_parts, row)) != 0 ||
                             (t.continues_block(row) && answers[row - 1] != 0);
    for (Index each = t.block_at(row).begin; each <= row; ++each)
      answers.set(each, is_selected ? 1 : 0);
  }
}

// Moves the selected eigenvalues to the front, and writes `sdim` and the condition numbers. Returns
// LAPACK's `info`: n + 1 if some were too close to be swapped, and n + 2 if rounding in the swaps
// has changed which eigenvalues are selected.
//
// The workspaces have their largest size and come first, so that a lack of memory is found before
// the caller's function is called. They may also be left by that function's longjmp.
Index sort(const Gees& call, const HostBlas& host, const SchurDecomposition& schur) {
  const Precision precision = call.a.precision;
  const Index n = call.a.rows, most = call.sense == 'N' ? n : n + n * n / 2;
  const ScratchMatrix work(precision, most, 1), integers(Precision::f64, most, 2);
  const Integers answers{integers.at(0, 1), host.lapack.wide_integers};
  const QuasiTriangle t{schur.t};
  copy_with_zeros(host, t.stored(), t.matrix);  // trsen reads a little below the blocks.
  call.eigenvalues.store(t);
  ask_selector(call, t, answers);

  Index count = 0;
  Scalar unused;
  const auto trsen = [&](const auto& eigenvalues, const auto&... integer_room) {
    return std::apply(
        [&](auto... arrays) {
          return host.lapack.call(
              "fortran_trsen", call.sense, call.vectors ? 'V' : 'N', answers.data, n, t.matrix,
              MatrixView(schur.z), arrays..., &count, call.sense == 'N' ? &unused : call.rconde,
              call.sense == 'N' ? &unused : call.rcondv, work.data, most, integer_room...);
        },
        eigenvalues);
  };
  const auto [values, imaginary_parts] = call.eigenvalues;
  const Index failure = is_complex(precision)
                            ? trsen(std::tuple(values))
                            : trsen(std::tuple(values, imaginary_parts), integers.data, most);
  call.selected.set(0, count);
  if (is_complex(precision) || failure != 0) return failure != 0 ? n + 1 : 0;

  call.eigenvalues.store(t);
  ask_selector(call, t, answers);
  bool is_in_order = true;
  count = 0;
  for (Index row = 0; row < n; ++row) {
    is_in_order &= answers[row] == 0 || count == row;
    count += answers[row];
  }
  call.selected.set(0, count);
  return is_in_order ? 0 : n + 2;
}

}  // namespace

Composition Gees::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  const SchurDecomposition schur(parts, a, /*has_vectors=*/true);
  copy_stored(host, a, schur.t);
  const std::optional<Balancing> balancing = Balancing::of(host, schur.t, /*job=*/'P');
  if (!balancing) return {.declined = Reason::extreme_values};
  if (!schur.compute(balancing->block)) return {.declined = Reason::unusual_matrix};

  const Index info = selector ? sort(*this, host, schur) : 0;
  if (!selector) selected.set(0, 0);
  const QuasiTriangle t{schur.t};
  eigenvalues.store(t);
  copy_with_zeros(host, t.stored(), a);
  if (!vectors) return {info};
  if (balancing->block.size() < a.rows) {
    with_element_type(a.precision, [&]<class Element>(Element) {
      for_each_column_in_parallel(
          host, schur.z, [&](Index col) { balancing->undo(column_of<Element>(schur.z, col)); });
    });
  }
  copy_stored(host, schur.z, *vectors);
  return {info};
}

}  // namespace offblas
