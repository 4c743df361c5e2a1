#include "routines/condition/inverse_norm.hpp"

#include "routines/elimination/substitution.hpp"

namespace offblas {
namespace {

// The number of solves that lacn2 usually asks for. It never asks for more than eleven.
constexpr Index kUsualSolves = 5;

// Overwrites the vector `x` with the inverse of the matrix, or of its adjoint, times x. `stored` is
// the estimator's `a` on the host or on the device, and `substitute` solves with one triangle in
// place.
template <class Matrix>
void apply_inverse(const InverseNorm& task, const Matrix& stored, bool is_adjoint,
                   const MatrixView& x, const auto& substitute) {
  using Form = InverseNorm::Form;
  const Op op = is_adjoint ? Op::conjugate_transpose : Op::none;
  if (task.form == Form::triangle) return substitute(apply(op, stored), x);
  if (task.form == Form::indefinite) {
    const IndefiniteFactors& factors = *task.indefinite;
    const MatrixView permuted = task.scratch.col_range({2, 3});
    factors.permute(x, permuted, 0);
    substitute(stored, permuted);
    factors.d.solve(permuted, 0);
    substitute(factors.transposed(stored), permuted);
    return factors.permute_back(permuted, x, 0);
  }
  // The row swaps of an LU only permute the columns of the inverse, which leaves its norm as it is.
  const auto [lower, upper] =
      task.form == Form::lu ? lu_triangles(stored, op)
                            : cholesky_triangles(stored.shape.lower ? stored : stored.adjoint());
  substitute(lower, x);
  substitute(upper, x);
}

// Runs lacn2's search, and returns its estimate.
template <class Matrix>
double search_for_largest_column(const InverseNorm& task, const Matrix& stored,
                                 const auto& substitute) {
  const MatrixView x = task.scratch.col_range({0, 1});
  std::byte *v = task.scratch.at(0, 1), *signs = task.scratch.at(0, 3);  // `signs` has two columns.
  // lacn2's real estimate, and its integers of either width. `request` is 1 for a solve with the
  // matrix, 2 for one with its adjoint, and 0 at the beginning and the end.
  Scalar estimate;
  Index request = 0;
  std::array<Index, 3> state{};
  for (;;) {
    if (is_complex(x.precision)) {
      task.lapack->call("fortran_lacn2", x.rows, v, x.data, &estimate, &request, &state);
    } else {
      task.lapack->call("fortran_lacn2", x.rows, v, x.data, signs, &estimate, &request, &state);
    }
    if (request == 0) return element_at(col_major(x.precision, &estimate, 1, 1, 1), 0, 0).real();
    apply_inverse(task, stored, /*is_adjoint=*/(request == 2) != task.is_infinity_norm, x,
                  substitute);
    if (!magnitudes_of(x).is_finite()) return NAN;
  }
}

// Lays a vector out as a product with the probe vectors, so that it can be one side of an equation.
HostMatrix as_probe_product(const Stream& stream, const MatrixView& vector) {
  HostMatrix product = stream.host_matrix(vector.rows, command::kProbeColumns);
  stream.on_host([&] {
    fill_matrix(product, [&](Index row, Index col) {
      const Scalar value = element_at(vector, row, 0);
      return col < command::kProbeVectors ? value : size_of(value);
    });
  });
  return product;
}

// Solves on the device in place of the host's vector `x`, and returns the equation that verifies
// the solution. That solution is uploaded again for the equation, so the very numbers that the host
// goes on with are the ones that are checked.
Equation solve_on_device(Stream& stream, const DeviceMatrix& triangle, const MatrixView& x) {
  const Arena::Scope scope(stream.arena());
  const auto uploaded = [&](const HostMatrix& values) {
    return stream.upload_vector(values).reshaped(values.rows, values.cols);
  };
  const HostMatrix right_side = as_probe_product(stream, x);
  const DeviceMatrix vector = uploaded(right_side).col_range({0, 1});
  stream.run(command::ThinSolve{triangle, vector, /*alpha=*/1});
  const Future solution = stream.read(vector);
  stream.on_host([&] { std::memcpy(x.data, solution.get().data, x.bytes()); });
  const DeviceMatrix product =
      stream.probe_product(triangle, uploaded(as_probe_product(stream, x)));
  return {.left = stream.read(product), .right = {right_side}};
}

}  // namespace

// The host reads the factors once for each solve.
std::array<Work, 1> InverseNorm::work() const {
  Work all = substitution_work(a, placeholder(a.precision, a.rows, 1));
  const double triangles = form == Form::triangle ? 1 : 2;
  all.flops *= kUsualSolves * triangles / 2;
  all.bytes = kUsualSolves * triangles * static_cast<double>(a.bytes()) / 2;
  // The host solves the small blocks on the diagonal on one thread, so a whole solve reads the
  // factors only about three times as fast as one thread would. The host's own routine, which
  // gets the smaller matrices, uses one thread throughout.
  all.most_host_threads = a.rows >= kSmallestBlockedOrder ? 3 : 1;
  // Each form has a price of its own, and prices are cached by the sizes.
  all.n = kUsualSolves + static_cast<Index>(form);
  return {all};
}

InverseNorm::Results InverseNorm::run(Stream& stream) const {
  const Probed factors = stream.upload(a);
  Results results{.equations = {}, .estimate = NAN};
  const auto substitute = [&](const DeviceMatrix& triangle, const MatrixView& x) {
    results.equations.push_back(solve_on_device(stream, triangle, x));
  };
  // The data decides how many solves there are. A dry run prices the usual number.
  const Index planned_substitutions =
      stream.decide_on_host(kUsualSolves * (form == Form::triangle ? 1 : 2), [&] {
        const InsideHostBlas inside;
        results.estimate = search_for_largest_column(*this, factors.matrix, substitute);
        return Index{0};
      });
  for (Index i = 0; i < planned_substitutions; ++i) {
    substitute(factors.matrix.as_triangle(Structure::triangular, /*lower=*/true),
               placeholder(a.precision, a.rows, 1));
  }
  results.equations.push_back(stream.unchanged(factors));
  return results;
}

Verdict InverseNorm::check(Stream& stream, Results& results) {
  return std::isfinite(results.estimate) ? stream.judge(results.equations) : Verdict::unusual;
}

void InverseNorm::write(Commit& commit, const Results& results) const {
  commit.store([&] { *estimate = results.estimate; });
}

Index InverseNorm::finish(const Progress& progress, const HostBlas& host) const {
  if (progress.is_complete) return 0;
  *estimate =
      search_for_largest_column(*this, a, [&](const MatrixView& triangle, const MatrixView& x) {
        host.run(in_place(Operation::triangular_solve, 1, triangle, x));
      });
  return 0;
}

}  // namespace offblas
