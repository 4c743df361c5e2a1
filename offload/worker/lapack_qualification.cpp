#include "host/reference/factor_residual.hpp"
#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// The width of the test panels. The panel kernels factorise a few columns at a time (a leaf), and
// this width covers several whole leaves and a partial one.
constexpr Index kColumns = 2 * kCooperativeLeafColumns + 3;

// How many columns the tests of the tridiagonal and bidiagonal reductions reduce.
constexpr Index kReducedColumns = 2;

// The largest residual that a test factorisation may have, in units of the rounding error.
constexpr double kMaxRoundings = 200;

// The implementations of a panel's factorisation. Only QR has the last.
enum class PanelKernels { one_work_group, cooperative, tall };

// Fills a matrix with random numbers between -1 and 1. With `is_definite` the diagonal is instead
// large enough to make the matrix positive definite.
void fill_random(Candidate& candidate, const MatrixView& matrix, bool is_definite) {
  std::uniform_real_distribution<double> part(-1, 1);
  fill_matrix(matrix, [&](Index row, Index col) {
    if (is_definite && row == col) return Scalar(2 * kColumns);
    return Scalar{part(candidate.random), part(candidate.random)};
  });
}

// Factorises a random panel on the device, and checks the residual of the factors. One buffer holds
// the input, a working copy that is factorised, and the auxiliary values (pivots or tau). For LU,
// the device also applies the pivots to the input, and undoing them on the host must restore it.
void test_factorisation(Candidate& candidate, Factorisation kind, Index rows,
                        PanelKernels kernels) {
  const Precision precision = candidate.variant.precision;
  const Index size = rows * kColumns;
  const DeviceMatrix input = result_matrix(precision, 0, rows, kColumns);
  const DeviceMatrix work = result_matrix(precision, size, rows, kColumns);
  const DeviceMatrix aux = result_matrix(precision, 2 * size, aux_per_column(kind), kColumns);
  constexpr Index kSlices = 3;
  const DeviceMatrix slice_sums =
      result_matrix(precision, 2 * size + aux.rows * aux.cols, kSlices + 1, kColumns + 1);
  std::vector<std::byte> memory(slice_sums.extent().offset + slice_sums.extent().bytes);
  MatrixView matrix = host_view(input, memory);
  fill_random(candidate, matrix, /*is_definite=*/kind == Factorisation::cholesky);
  if (kind == Factorisation::cholesky)
    matrix.shape = {.structure = Structure::triangular, .lower = true};
  std::array<std::int32_t, kColumns> pivots{};
  Factors factors{kind, matrix, {kind == Factorisation::lu ? pivots.data() : nullptr}};
  const FactorResidual residual(factors, /*seed=*/1);

  candidate.upload(Pool::result, memory.data(), std::ssize(memory));
  const std::vector<std::byte> before = memory;
  candidate.launch(command::Copy{input, work});
  if (kernels == PanelKernels::tall) {
    candidate.launch(command::TallQrPanel{work, aux, slice_sums});
  } else {
    candidate.launch(command::Panel{.kind = kind, .columns = work, .aux = aux, .base = 0},
                     /*may_cooperate=*/kernels == PanelKernels::cooperative);
  }
  if (kind == Factorisation::lu) candidate.launch(command::Laswp{input, aux});
  candidate.download_result(memory);

  factors.matrix.data = host_view(work, memory).data;
  if (kind == Factorisation::qr) factors.tau = tau_in(host_view(aux, memory));
  for (Index i = 0; kind == Factorisation::lu && i < kColumns; ++i)
    factors.pivots.set(i, pivot_in(host_view(aux, memory), i));
  expect_right(residual.of(factors) < kMaxRoundings, "factorisation");
  if (kind != Factorisation::lu) return;
  for (Index i = kColumns - 1; i >= 0; --i) {
    for (Index col = 0; factors.pivots[i] != i && col < kColumns; ++col)
      std::swap_ranges(matrix.at(i, col), matrix.at(i + 1, col), matrix.at(factors.pivots[i], col));
  }
  expect_right(std::equal(matrix.data, matrix.at(0, kColumns), before.data()), "swap");
}

// Runs a Latrd or Labrd command on a random matrix, and checks that the sum of the squares of its
// elements is unchanged, as it must be under Householder reflections. The command leaves the
// trailing submatrix to a later update, so the sum includes that update here: it subtracts the
// workspace's first columns times the transpose of the workspace's columns `right`.
template <class Reduction>
void test_reduction(Candidate& candidate, const auto& layout, Index rows, Index cols, Shape shape,
                    Range right, const std::string& form) {
  const Precision precision = candidate.variant.precision;
  const DeviceMatrix matrix = result_matrix(precision, 0, rows, cols);
  const DeviceMatrix work = result_matrix(precision, rows * cols, layout.rows(), layout.cols());
  std::vector<std::byte> memory(work.extent().offset + work.extent().bytes);
  MatrixView a = host_view(matrix, memory);
  const MatrixView w = host_view(work, memory);
  const MatrixView right_factor = (shape.is_general() ? w : w.conjugate()).col_range(right);
  fill_random(candidate, a, /*is_definite=*/false);
  a.shape = shape;
  std::copy(a.at(0, 0), a.at(rows, 0), w.at(0, layout.first_column().begin));
  const auto sum_of_squares = [&](Index reduced) {
    return with_element_type(precision, [&]<class Element>(Element) {
      double sum = 0;
      for (Index at = 0; at < a.size(); ++at) {
        const Index row = at % rows, col = at / rows;
        const bool is_trailing = std::min(row, col) >= reduced;
        const bool holds_reflector = col > row + 1 || row > col + (shape.is_general() ? 0 : 1);
        Scalar value = is_trailing || !holds_reflector ? load<Element>(a, row, col) : Element{};
        for (Index i = 0; is_trailing && i < 2 * reduced; ++i)
          value -= load<Element>(w, row, i) * load<Element>(right_factor, col, i);
        sum += std::norm(value);
      }
      return sum;
    });
  };
  const double before = sum_of_squares(0);
  candidate.upload(Pool::result, memory.data(), std::ssize(memory));
  candidate.launch(Reduction{matrix, work, kReducedColumns});
  candidate.download_result(memory);
  const double change = std::abs(sum_of_squares(kReducedColumns) / before - 1);
  expect_right(change < (is_double(precision) ? 1e-12 : 1e-6), "reduction to " + form + " form");
}

}  // namespace

void qualify_factorisations(Candidate& candidate) {
  const KernelParameters& kernel = candidate.variant.kernel;
  const auto test_all = [&](Index rows, PanelKernels kernels) {
    test_factorisation(candidate, Factorisation::lu, rows, kernels);
    test_factorisation(candidate, Factorisation::cholesky, kColumns, kernels);
    test_factorisation(candidate, Factorisation::qr, rows, kernels);
  };
  const Index rows = lapack_group_items(kernel) + kColumns;
  test_all(rows, PanelKernels::one_work_group);
  test_factorisation(candidate, Factorisation::qr, rows, PanelKernels::tall);
  if (has_cooperative_kernel(kernel))
    test_all(2 * kCooperativeItems - 1, PanelKernels::cooperative);
}

void qualify_reductions(Candidate& candidate) {
  const Precision precision = candidate.variant.precision;
  const Index rows = symv_tile(precision) + 9, cols = symv_tile(precision) + 5;
  const LatrdLayout square{precision, cols, kReducedColumns};
  test_reduction<command::Latrd>(candidate, square, cols, cols,
                                 {.structure = Structure::hermitian, .lower = true},
                                 square.w_and_v(), "tridiagonal");
  const LabrdLayout tall{precision, rows, cols, kReducedColumns};
  test_reduction<command::Labrd>(candidate, tall, rows, cols, Shape{}, tall.right(), "bidiagonal");
}

}  // namespace offblas
