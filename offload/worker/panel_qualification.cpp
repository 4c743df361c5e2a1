#include <random>

#include "host/factor_residual.hpp"
#include "kernels/panel_notes.hpp"
#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// Whole leaves and a part of one.
constexpr Index kColumns = 2 * kTeamLeafColumns + 3;
constexpr double kMostRoundings = 200;

class PanelExamination {
 public:
  PanelExamination(PanelKernels& kernels, Precision precision, const cl::Context& context,
                   const cl::CommandQueue& queue)
      : kernels_(kernels), precision_(precision), context_(context), queue_(queue) {}

  // The device holds the matrix as it came, a working copy, and the notes.
  void factorise(Operation operation, Index rows, bool may_use_team = false) {
    const Index size = rows * kColumns, notes_rows = notes_per_column(operation);
    std::vector<std::byte> memory((2 * size + notes_rows * kColumns) * element_bytes(precision_));
    const auto on_host = [&](const DeviceView& view) {
      return col_major(precision_, &memory[view.offset * element_bytes(precision_)], view.rows,
                       view.cols, view.rows);
    };
    const auto at = [&](Index offset, Index height) {
      return DeviceView{Pool::result, precision_, false, offset, height, kColumns, 1, height};
    };
    const DeviceView input = at(0, rows), work = at(size, rows), notes = at(2 * size, notes_rows);
    MatrixView matrix = on_host(input);
    fill(matrix, operation == Operation::cholesky);
    if (operation == Operation::cholesky) matrix.shape = {Structure::triangular, true};
    std::array<std::int32_t, kColumns> pivots{};
    Factors factors{{pivots.data()}};
    const FactorResidual residual(factorisation(operation, matrix, &factors), 1);

    PoolBuffers pools;
    const cl::Buffer& buffer = pools[index_of(Pool::result)] =
        cl::Buffer(context_, CL_MEM_READ_WRITE, memory.size());
    queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, memory.size(), memory.data());
    const std::vector<std::byte> before = memory;
    kernels_.launch(command::Copy{input, work}, pools, queue_);
    const command::Panel panel{operation, work, notes, 0};
    may_use_team ? kernels_.launch(panel, pools, queue_)
                 : kernels_.launch_by_leaves(panel, pools, queue_);
    if (operation == Operation::lu)
      kernels_.launch(command::SwapRows{input, notes, 0}, pools, queue_);
    queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, memory.size(), memory.data());

    matrix.data = on_host(work).data;
    if (operation == Operation::qr) factors.tau = tau_in(on_host(notes));
    for (Index i = 0; operation == Operation::lu && i < kColumns; ++i)
      factors.pivots.set(i, pivot_in(on_host(notes), i));
    expect(residual.of(factorisation(operation, matrix, &factors)) < kMostRoundings,
           "factorisation");
    if (operation != Operation::lu) return;
    const MatrixView swapped = on_host(input);
    for (Index i = kColumns - 1; i >= 0; --i) {
      for (Index col = 0; factors.pivots[i] != i && col < kColumns; ++col)
        std::swap_ranges(swapped.at(i, col), swapped.at(i + 1, col),
                         swapped.at(factors.pivots[i], col));
    }
    expect(std::equal(swapped.data, swapped.at(0, kColumns), before.data()), "swap");
  }

 private:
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

  static void expect(bool is_right, const std::string& kernel) {
    if (!is_right) throw WrongAnswer("its " + kernel + " gave a wrong answer in qualification");
  }

  PanelKernels& kernels_;
  Precision precision_;
  const cl::Context& context_;
  const cl::CommandQueue& queue_;
  std::minstd_rand random_;
};

}  // namespace

void qualify(PanelKernels& kernels, const command::Prepare& variant, const cl::Context& context,
             const cl::CommandQueue& queue) {
  PanelExamination examination(kernels, variant.precision, context, queue);
  const Index rows = panel_group_items(variant.kernel) + kColumns;
  examination.factorise(Operation::lu, rows);
  if (has_teams(variant.kernel)) examination.factorise(Operation::lu, 2 * kTeamItems - 1, true);
  examination.factorise(Operation::cholesky, kColumns);
  examination.factorise(Operation::qr, rows);
}

}  // namespace offblas
