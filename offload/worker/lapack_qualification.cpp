#include <random>

#include "host/reference/factor_residual.hpp"
#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// Whole leaves and a part of one.
constexpr Index kColumns = 2 * kCooperativeLeafColumns + 3;
constexpr Index kReducedColumns = 2;
constexpr double kMaxRoundings = 200;

class LapackExamination {
 public:
  explicit LapackExamination(const Candidate& candidate)
      : kernels_(candidate.kernels),
        precision_(candidate.variant.precision),
        context_(candidate.context),
        queue_(candidate.queue) {}

  // The device holds the matrix as it came, a working copy, and the auxiliary values.
  void factorise(Factorisation kind, Index rows, bool may_cooperate) {
    const Index size = rows * kColumns, aux_rows = aux_per_column(kind);
    std::vector<std::byte> memory((2 * size + aux_rows * kColumns) * element_bytes(precision_));
    const auto on_host = [&](const DeviceMatrix& view) {
      return col_major(precision_, &memory[view.offset * element_bytes(precision_)], view.rows,
                       view.cols, view.rows);
    };
    const auto at = [&](Index offset, Index height) {
      return DeviceMatrix{Pool::result, precision_, false, offset, height, kColumns, 1, height};
    };
    const DeviceMatrix input = at(0, rows), work = at(size, rows), aux = at(2 * size, aux_rows);
    MatrixView matrix = on_host(input);
    fill(matrix, kind == Factorisation::cholesky);
    if (kind == Factorisation::cholesky) matrix.shape = {Structure::triangular, true};
    std::array<std::int32_t, kColumns> pivots{};
    Factors factors{kind, matrix, {pivots.data()}};
    const FactorResidual residual(factors, 1);

    const PoolBuffers pools = pools_holding(memory);
    const std::vector<std::byte> before = memory;
    kernels_.launch(command::Copy{input, work}, pools, queue_);
    kernels_.launch(command::Panel{kind, work, aux, 0}, pools, queue_, may_cooperate);
    if (kind == Factorisation::lu) kernels_.launch(command::Laswp{input, aux, 0}, pools, queue_);
    read_back(pools, memory);

    factors.matrix.data = on_host(work).data;
    if (kind == Factorisation::qr) factors.tau = tau_in(on_host(aux));
    for (Index i = 0; kind == Factorisation::lu && i < kColumns; ++i)
      factors.pivots.set(i, pivot_in(on_host(aux), i));
    Candidate::expect(residual.of(factors) < kMaxRoundings, "factorisation");
    if (kind != Factorisation::lu) return;
    const MatrixView swapped = on_host(input);
    for (Index i = kColumns - 1; i >= 0; --i) {
      for (Index col = 0; factors.pivots[i] != i && col < kColumns; ++col)
        std::swap_ranges(swapped.at(i, col), swapped.at(i + 1, col),
                         swapped.at(factors.pivots[i], col));
    }
    Candidate::expect(std::equal(swapped.data, swapped.at(0, kColumns), before.data()), "swap");
  }

  void tridiagonalise() {
    const LatrdLayout layout{precision_, symv_tile(precision_) + 5, kReducedColumns};
    reduce<command::Latrd>(layout, layout.order, layout.order, {Structure::hermitian, true},
                           layout.w_and_v(), "tridiagonal");
  }

  void bidiagonalise() {
    const Index tile = symv_tile(precision_);
    const LabrdLayout layout{precision_, tile + 9, tile + 5, kReducedColumns};
    reduce<command::Labrd>(layout, layout.height, layout.breadth, {}, layout.right(), "bidiagonal");
  }

 private:
  // Reflectors keep the sum of the squares. The matrix has more than one tile. Its rest is to lose
  // the product of the workspace's first columns with those of `right`.
  template <class Reduction>
  void reduce(const auto& layout, Index rows, Index cols, Shape shape, Range right,
              const std::string& form) {
    const DeviceMatrix matrix{Pool::result, precision_, false, 0, rows, cols, 1, rows};
    const DeviceMatrix work{Pool::result,  precision_,    false, rows * cols,
                            layout.rows(), layout.cols(), 1,     layout.rows()};
    std::vector<std::byte> memory(work.extent().offset + work.extent().bytes);
    MatrixView a = col_major(precision_, memory.data(), rows, cols, rows);
    const MatrixView w = col_major(precision_, a.at(0, cols), work.rows, work.cols, work.rows);
    const MatrixView partners = (shape.is_general() ? w : w.conjugate()).col_range(right);
    fill(a, false);
    a.shape = shape;
    std::copy(a.at(0, 0), a.at(rows, 0), w.at(0, layout.first_column().begin));
    const auto squares = [&](Index reduced) {
      return with_element_type(precision_, [&]<class Element>(Element) {
        double sum = 0;
        for (Index at = 0; at < a.size(); ++at) {
          const Index row = at % rows, col = at / rows;
          const bool is_rest = std::min(row, col) >= reduced;
          const bool holds_reflector = col > row + 1 || row > col + (shape.is_general() ? 0 : 1);
          Scalar value = is_rest || !holds_reflector ? load<Element>(a, row, col) : Element{};
          for (Index i = 0; is_rest && i < 2 * reduced; ++i)
            value -= load<Element>(w, row, i) * load<Element>(partners, col, i);
          sum += std::norm(value);
        }
        return sum;
      });
    };
    const double before = squares(0);
    const PoolBuffers pools = pools_holding(memory);
    kernels_.launch(Reduction{matrix, work, kReducedColumns}, pools, queue_);
    read_back(pools, memory);
    Candidate::expect(
        std::abs(squares(kReducedColumns) / before - 1) < (is_double(precision_) ? 1e-12 : 1e-6),
        "reduction to " + form + " form");
  }

  PoolBuffers pools_holding(const std::vector<std::byte>& memory) const {
    PoolBuffers pools;
    const cl::Buffer& buffer = pools[index_of(Pool::result)] =
        cl::Buffer(context_, CL_MEM_READ_WRITE, memory.size());
    queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, memory.size(), memory.data());
    return pools;
  }

  void read_back(const PoolBuffers& pools, std::vector<std::byte>& memory) const {
    queue_.enqueueReadBuffer(pools[index_of(Pool::result)], CL_TRUE, 0, memory.size(),
                             memory.data());
  }

  void fill(const MatrixView& matrix, bool is_definite) {
    std::uniform_real_distribution<double> part(-1, 1);
    with_element_type(precision_, [&]<class Element>(Element) {
      for (Index i = 0; i < matrix.size(); ++i) {
        const Index row = i % matrix.rows, col = i / matrix.rows;
        const Scalar value =
            is_definite && row == col ? Scalar(2 * kColumns) : Scalar{part(random_), part(random_)};
        store(matrix, row, col, narrow_to<Element>(value));
      }
    });
  }

  KernelSet& kernels_;
  Precision precision_;
  const cl::Context& context_;
  const cl::CommandQueue& queue_;
  std::minstd_rand random_;
};

}  // namespace

void qualify_factorisations(const Candidate& candidate) {
  LapackExamination examination(candidate);
  const KernelParameters& kernel = candidate.variant.kernel;
  for (const bool cooperates : {false, true}) {
    if (cooperates && !has_cooperative_kernel(kernel)) return;
    const Index rows =
        cooperates ? 2 * kCooperativeItems - 1 : lapack_group_items(kernel) + kColumns;
    examination.factorise(Factorisation::lu, rows, cooperates);
    examination.factorise(Factorisation::cholesky, kColumns, cooperates);
    examination.factorise(Factorisation::qr, rows, cooperates);
  }
}

void qualify_reductions(const Candidate& candidate) {
  LapackExamination examination(candidate);
  examination.tridiagonalise();
  examination.bidiagonalise();
}

}  // namespace offblas
