#include "offload/worker/self_test.hpp"

#include <random>

#include "host/plain_loops.hpp"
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

}  // namespace

void run_self_test(KernelSet& kernels, const command::Prepare& variant, const cl::Context& context,
                   const cl::CommandQueue& queue) {
  const Precision precision = variant.precision;
  const KernelParameters& kernel = variant.kernel;
  const PackedLayout left{kernel, precision, Factor::left};
  const PackedLayout right{kernel, precision, Factor::right};
  const Index m = left.panel_rows() + 1;
  const Index n = right.panel_rows() + 1;
  const Index k = Index{kernel.tile_k} * (kernel.stages + 1) / parts(precision) + 1;
  std::minstd_rand random;
  const WholeNumbers a(precision, m, k, random);
  const WholeNumbers b(precision, n, k, random);
  const WholeNumbers expected(precision, m, n, random);
  const WholeNumbers actual(precision, m, n, random);

  PoolBuffers pools;
  const auto allocate = [&](Pool pool, Index bytes) {
    pools[index_of(pool)] = cl::Buffer(context, CL_MEM_READ_WRITE, static_cast<std::size_t>(bytes));
  };
  const auto upload = [&](Pool pool, const WholeNumbers& matrix) {
    const MatrixView& view = matrix.view();
    allocate(pool, view.bytes());
    queue.enqueueWriteBuffer(pools[index_of(pool)], CL_TRUE, 0, matrix.bytes(), view.data);
    return DeviceView{pool, precision, false, 0, view.rows, view.cols, 1, view.rows};
  };
  const auto pack = [&](Pool pool, const PackedLayout& layout, const WholeNumbers& matrix) {
    const Index rows = matrix.view().rows;
    const PackedView packed{layout, pool, 0, layout.panel_bytes(k), rows, k};
    allocate(pool, layout.bytes(rows, k));
    kernels.launch(command::Pack{upload(Pool::staging, matrix), packed}, pools, queue).wait();
    return packed;
  };
  const command::Multiply multiply{pack(Pool::left, left, a), pack(Pool::right, right, b),
                                   upload(Pool::result, expected), 2, -3};
  kernels.launch(multiply, pools, queue);
  queue.enqueueReadBuffer(pools[index_of(Pool::result)], CL_TRUE, 0, actual.bytes(),
                          actual.view().data);

  run_in_loops({multiply.alpha, multiply.beta, a.view(), b.view().transposed(), expected.view()});
  if (!actual.equals(expected)) throw std::runtime_error("it gave a wrong answer in its self-test");
}

}  // namespace offblas
