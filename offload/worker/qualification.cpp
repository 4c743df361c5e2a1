#include "offload/worker/qualification.hpp"

#include <random>

#include "host/reference/plain_loops.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

class WholeNumbers {
 public:
  WholeNumbers(Precision precision, Index rows, Index cols, std::minstd_rand& random)
      : storage_(static_cast<std::size_t>(rows * cols * element_bytes(precision))),
        view_(col_major(precision, storage_.data(), rows, cols, rows)) {
    std::uniform_int_distribution<int> digit(-9, 9);
    with_element_type(precision, [&]<class Element>(Element) {
      for (Index i = 0; i < rows * cols; ++i) {
        store(view_, i % rows, i / rows, narrow_to<Element>(Scalar(digit(random), digit(random))));
      }
    });
  }

  const MatrixView& view() const { return view_; }
  std::size_t bytes() const { return storage_.size(); }

  void fill_column(Index col, double value) const {
    with_element_type(view_.precision, [&]<class Element>(Element) {
      for (Index row = 0; row < view_.rows; ++row)
        store(view_, row, col, narrow_to<Element>(value));
    });
  }

  bool equals(const WholeNumbers& other) const {
    return with_element_type(view_.precision, [&]<class Element>(Element) {
      const auto* values = reinterpret_cast<const Element*>(view_.data);
      return std::equal(values, values + view_.size(),
                        reinterpret_cast<const Element*>(other.view_.data));
    });
  }

 private:
  std::vector<std::byte> storage_;
  MatrixView view_;
};

class Examination {
 public:
  // `native` packs and multiplies. It is the candidate itself, unless that is an emulation.
  Examination(const Candidate& candidate, KernelSet& native)
      : kernels_(native),
        precision_(candidate.variant.precision),
        kernel_(candidate.variant.kernel),
        context_(candidate.context),
        queue_(candidate.queue) {}

  // `excess` is how far each size lies beyond the edge of a tile. Of four tiles, two are split.
  void multiply(Index excess) {
    const auto beyond = [&](Index edge) { return std::max<Index>(1, edge + excess); };
    const Index m = beyond(layout(Operand::left).micro_panel_rows());
    const Index n = beyond(layout(Operand::right).micro_panel_rows());
    const Index k = beyond(Index{kernel_.tile_k} * (kernel_.stages + 1) / parts(precision_));
    const WholeNumbers a(precision_, m, k, random_);
    const WholeNumbers b(precision_, n, k, random_);
    const WholeNumbers c(precision_, m, n, random_);
    command::Multiply product{pack(Operand::left, a.view()), pack(Operand::right, b.view()),
                              upload(Pool::result, c.view()), 2, -3};
    if (excess > 0) {
      product.split = {2, 2};
      product.partials = {Pool::partials, 0, 4 * tile_bytes(kernel_, precision_)};
      allocate(Pool::partials, product.partials.bytes);
    }
    kernels_.launch(product, pools_, queue_);
    if (excess > 0) kernels_.launch(command::Reduce{product}, pools_, queue_);
    run_in_loops({2, -3, a.view(), b.view().transposed(), c.view()});
    Candidate::expect(has_result(c), "multiply");
  }

  // Deep enough for the bfloat16 units. Every product of terms counts, and the end is extreme.
  void multiply_bf16x3() {
    constexpr Index kEdge = 17;
    constexpr double kTwoTerms = 0x101, kThreeTerms = 0x20101;
    const Index k = kMinBf16x3Depth / parts(precision_) + 1;
    const WholeNumbers a(precision_, kEdge, k, random_);
    const WholeNumbers b(precision_, kEdge, k, random_);
    const WholeNumbers c(precision_, kEdge, kEdge, random_);
    a.fill_column(0, kThreeTerms);
    b.fill_column(1, kThreeTerms);
    a.fill_column(2, kTwoTerms);
    b.fill_column(2, kTwoTerms);
    a.fill_column(k - 1, 0x1.01p-70);
    b.fill_column(k - 1, 0x1p78);
    kernels_.launch(command::Multiply{pack(Operand::left, a.view()), pack(Operand::right, b.view()),
                                      upload(Pool::result, c.view()), 1, 0},
                    pools_, queue_);
    run_in_loops({1, 0, a.view(), b.view().transposed(), c.view()});
    Candidate::expect(has_result(c), "bf16x3 multiply");
  }

  // More than a tile each way, and than the stages. Two depth indices that lie `spread` bits apart,
  // and against each other, make it need more moduli or too many.
  void emulate(KernelSet& emulation, const Int8Kernel& int8, int spread, bool is_declined) {
    const Index m = int8.tile_m / parts(precision_) + 1, n = int8.tile_n + 1;
    const Index k = Index{int8.tile_k} * (int8.stages + 1) / parts(precision_) + 1;
    const WholeNumbers a(precision_, m, k, random_), b(precision_, n, k, random_),
        c(precision_, m, n, random_);
    for (const Index col : {Index{0}, k - 1}) {
      a.fill_column(col, std::ldexp(3, col == 0 ? spread / 2 : -spread / 2));
      b.fill_column(col, std::ldexp(5, col == 0 ? -spread / 2 : spread / 2));
    }
    command::Emulate product{
        {pack(Operand::left, a.view()), pack(Operand::right, b.view()),
         upload(Pool::result, c.view()), 2, -3, command::Multiply::kUnlessEmulated},
        int8};
    product.operands.partials = {Pool::partials, 0, product.layout().bytes()};
    allocate(Pool::partials, product.operands.partials.bytes);
    const Enqueued emulated = emulation.launch(product, pools_, queue_);
    emulated.events.last.wait();
    Candidate::expect((*emulated.moduli_count == 0) == is_declined, "guard");
    if (is_declined && !kernel_.computes()) return;
    if (kernel_.computes()) kernels_.launch(product.operands, pools_, queue_);
    run_in_loops({2, -3, a.view(), b.view().transposed(), c.view()});
    Candidate::expect(has_result(c), "emulated multiply");
  }

  // A driver's claims do not tell: its options may override them.
  bool flushes_subnormals() {
    const WholeNumbers tiny(precision_, 1, 1, random_), one(precision_, 1, 1, random_);
    tiny.fill_column(0, is_double(precision_) ? 0x1p-1030 : 0x1p-130);
    one.fill_column(0, 1);
    kernels_.launch(
        command::Multiply{pack(Operand::left, tiny.view()), pack(Operand::right, one.view()),
                          upload(Pool::result, one.view()), 1, 0},
        pools_, queue_);
    return !has_result(tiny);
  }

  // Multiplies by a unit triangle, and solves with it to get the input back.
  void multiply_and_solve(bool lower) {
    constexpr Index kColumns = 3;
    const Index m = std::min<Index>(kernel_.granule(), 19);
    const WholeNumbers a(precision_, m, m, random_);
    const WholeNumbers b(precision_, m, kColumns, random_);
    const WholeNumbers product(precision_, m, kColumns, random_);
    MatrixView triangle = a.view();
    triangle.shape = {Structure::unit_triangular, lower};
    command::Triangle step{
        {pack(Operand::left, triangle), pack(Operand::right, b.view().transposed()),
         upload(Pool::result, product.view()), 1, 0},
        lower,
        false};
    kernels_.launch(step, pools_, queue_);
    run_in_loops({1, 0, triangle, b.view(), product.view()});
    Candidate::expect(has_result(product), "triangular multiply");
    step.solves = true;
    step.operands.beta = 1;
    kernels_.launch(step, pools_, queue_);
    Candidate::expect(has_result(b), "solve");
  }

 private:
  PackedLayout layout(Operand operand) const { return {kernel_, precision_, operand}; }

  const cl::Buffer& allocate(Pool pool, Index bytes) {
    return pools_[index_of(pool)] =
               cl::Buffer(context_, CL_MEM_READ_WRITE, static_cast<std::size_t>(bytes));
  }

  DeviceMatrix upload(Pool pool, const MatrixView& view) {
    queue_.enqueueWriteBuffer(allocate(pool, view.bytes()), CL_TRUE, 0,
                              static_cast<std::size_t>(view.bytes()), view.data);
    return {pool,      precision_,      false,           0,         view.rows,
            view.cols, view.row_stride, view.col_stride, view.shape};
  }

  PackedView pack(Operand operand, const MatrixView& view) {
    const Pool pool = operand == Operand::left ? Pool::left : Pool::right;
    const PackedView packed{
        layout(operand), pool,     0, layout(operand).micro_panel_bytes(view.cols),
        view.rows,       view.cols};
    allocate(pool, layout(operand).bytes(view.rows, view.cols));
    kernels_.launch(command::Pack{upload(Pool::staging, view), packed}, pools_, queue_)
        .events.last.wait();
    return packed;
  }

  bool has_result(const WholeNumbers& expected) {
    const WholeNumbers actual(precision_, expected.view().rows, expected.view().cols, random_);
    queue_.enqueueReadBuffer(pools_[index_of(Pool::result)], CL_TRUE, 0, actual.bytes(),
                             actual.view().data);
    return actual.equals(expected);
  }

  KernelSet& kernels_;
  Precision precision_;
  KernelParameters kernel_;
  const cl::Context& context_;
  const cl::CommandQueue& queue_;
  PoolBuffers pools_;
  std::minstd_rand random_;
};

}  // namespace

Arithmetic qualify_multiply(const Candidate& candidate) {
  if (!candidate.variant.kernel.computes()) return {};  // Its packing is tested with the emulation.
  Examination examination(candidate, candidate.kernels);
  for (const Index excess : {-1, 1}) examination.multiply(excess);
  if (candidate.variant.kernel.cells > 1) examination.multiply_bf16x3();
  for (const bool lower : {false, true}) examination.multiply_and_solve(lower);
  return {.flushes_subnormals = examination.flushes_subnormals()};
}

void qualify_emulation(const Candidate& candidate, KernelSet native) {
  Examination examination(candidate, native);
  for (const int spread : {0, 72, 200})
    examination.emulate(candidate.kernels, candidate.variant.int8, spread,
                        /*is_declined=*/spread > 100);
}

}  // namespace offblas
