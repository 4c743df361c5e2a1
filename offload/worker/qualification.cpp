#include "offload/worker/qualification.hpp"

#include "host/reference/plain_loops.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// A column-major host matrix of random integers from -9 to 9. Products of such small integers are
// exact in every precision, so the device's result must equal the host's without any tolerance.
struct IntegerMatrix : MatrixView {
  IntegerMatrix(Candidate& candidate, Index height, Index width)
      : MatrixView(col_major(candidate.variant.precision, nullptr, height, width, height)),
        storage(bytes()) {
    data = storage.data();
    std::uniform_int_distribution<int> digit(-9, 9);
    std::minstd_rand& random = candidate.random;
    fill_matrix(*this, [&](Index, Index) { return Scalar(digit(random), digit(random)); });
  }

  void fill_column(Index col, double value) const {
    fill_matrix(col_range({col, col + 1}), [&](Index, Index) { return value; });
  }

  std::vector<std::byte> storage;
};

// Copies a host matrix that has no gaps into a new buffer for `pool`, and returns the device copy.
DeviceMatrix upload_matrix(Candidate& candidate, Pool pool, const MatrixView& view) {
  candidate.upload(pool, view.data, view.bytes());
  DeviceMatrix copy = dense_by_columns({pool}, view.precision, view.rows, view.cols);
  copy.row_stride = view.row_stride;
  copy.col_stride = view.col_stride;
  copy.shape = view.shape;
  return copy;
}

// Uploads one operand of a product, and packs it into the layout that the multiply kernel reads.
PackedView pack_operand(Candidate& candidate, Operand operand, const MatrixView& view) {
  const PackedLayout layout{candidate.variant.kernel, view.precision, operand};
  const PackedView packed = packed_in({pool_of(operand)}, layout, view.rows, view.cols);
  candidate.allocate(packed.pool, layout.bytes(view.rows, view.cols));
  const DeviceMatrix staged = upload_matrix(candidate, Pool::staging, view);
  candidate.launch(command::Pack{staged, packed}).last.wait();
  return packed;
}

// Puts the three matrices of `problem` on the device, and returns the command that computes it.
command::Multiply upload_product(Candidate& candidate, const Problem& problem) {
  return {.left = pack_operand(candidate, Operand::left, problem.a),
          .right = pack_operand(candidate, Operand::right, problem.b.transposed()),
          .result = upload_matrix(candidate, Pool::result, problem.c),
          .alpha = problem.alpha,
          .beta = problem.beta};
}

// Whether the result on the device equals the dense host matrix `expected`, element for element.
bool result_equals(Candidate& candidate, const MatrixView& expected) {
  IntegerMatrix actual(candidate, expected.rows, expected.cols);
  candidate.download_result(actual.storage);
  return with_element_type(expected.precision, [&]<class Element>(Element) {
    const auto* values = reinterpret_cast<const Element*>(actual.data);
    return std::equal(values, values + actual.size(),
                      reinterpret_cast<const Element*>(expected.data));
  });
}

// Computes `problem` on the host, and throws WrongAnswer unless the device's result is the same.
void expect_product(Candidate& candidate, const Problem& problem, const std::string& kernel) {
  run_in_loops(problem);
  expect_right(result_equals(candidate, problem.c), kernel);
}

// Tests the multiply at the edges of a tile. Each of m, n and k is `excess` elements larger than a
// whole number of tiles. A positive excess makes four result tiles, of which two are computed by
// split-K, so that the reduction kernel is tested too.
void test_multiply(Candidate& candidate, Index excess) {
  const KernelParameters& kernel = candidate.variant.kernel;
  const Precision precision = candidate.variant.precision;
  const auto beyond = [&](Index edge) { return std::max<Index>(1, edge + excess); };
  const Index m = beyond(kernel.tile_m / parts(precision)), n = beyond(kernel.tile_n);
  const Index k = beyond(Index{kernel.tile_k} * (kernel.stages + 1) / parts(precision));
  const IntegerMatrix a(candidate, m, k), b(candidate, n, k), c(candidate, m, n);
  const Problem problem{.alpha = 2, .beta = -3, .a = a, .b = b.transposed(), .c = c};
  command::Multiply product = upload_product(candidate, problem);
  if (excess > 0) {
    product.split = {.tiles = 2, .parts = 2};
    product.partials = {.pool = Pool::partials, .bytes = 4 * tile_bytes(kernel, precision)};
    candidate.allocate(Pool::partials, product.partials.bytes);
  }
  candidate.launch(product);
  if (excess > 0) candidate.launch(command::Reduce{product});
  expect_product(candidate, problem, "multiply");
}

// Tests the multiply that represents each float as a sum of three bfloat16 terms. The depth is
// large enough for the kernel to use the bfloat16 matrix units. The first columns hold numbers that
// need two or three terms, so that each partial product affects the result, and the last column
// holds numbers with extreme exponents.
void test_bf16x3_multiply(Candidate& candidate) {
  constexpr Index kSize = 17;
  constexpr double kTwoTerms = 0x101, kThreeTerms = 0x20101;
  const Index k = kMinBf16x3Depth / parts(candidate.variant.precision) + 1;
  const IntegerMatrix a(candidate, kSize, k), b(candidate, kSize, k), c(candidate, kSize, kSize);
  a.fill_column(0, kThreeTerms);
  b.fill_column(1, kThreeTerms);
  a.fill_column(2, kTwoTerms);
  b.fill_column(2, kTwoTerms);
  a.fill_column(k - 1, 0x1.01p-70);
  b.fill_column(k - 1, 0x1p78);
  const Problem problem{.alpha = 1, .beta = 0, .a = a, .b = b.transposed(), .c = c};
  candidate.launch(upload_product(candidate, problem));
  expect_product(candidate, problem, "bf16x3 multiply");
}

// Tests the int8 emulation of fp64 on more than one tile each way, and on a depth that passes
// through all pipeline stages. The first and last columns of A differ by a factor of about
// 2^spread, and those of B by its inverse. A wider spread needs more moduli, and too wide a spread
// must make the emulation decline. `native` has the kernels that pack, and that multiply after a
// decline.
void test_emulation(Candidate& native, KernelSet& emulation, int spread, bool is_declined) {
  const Int8Kernel& int8 = native.variant.int8;
  const Index reals = parts(native.variant.precision);
  const Index m = int8.tile_m / reals + 1, n = int8.tile_n + 1;
  const Index k = Index{int8.tile_k} * (int8.stages + 1) / reals + 1;
  const IntegerMatrix a(native, m, k), b(native, n, k), c(native, m, n);
  for (const Index col : {Index{0}, k - 1}) {
    a.fill_column(col, std::ldexp(3, col == 0 ? spread / 2 : -spread / 2));
    b.fill_column(col, std::ldexp(5, col == 0 ? -spread / 2 : spread / 2));
  }
  const Problem problem{.alpha = 2, .beta = -3, .a = a, .b = b.transposed(), .c = c};
  command::Emulate product{upload_product(native, problem), int8};
  product.operands.split = command::Multiply::kUnlessEmulated;
  product.operands.partials = {.pool = Pool::partials, .bytes = product.layout().bytes()};
  native.allocate(Pool::partials, product.operands.partials.bytes);
  const Enqueued emulated = emulation.launch(product, native.pools, native.queue);
  emulated.last.wait();
  expect_right((*emulated.moduli_count == 0) == is_declined, "guard");
  if (is_declined && !native.variant.kernel.computes()) return;
  if (native.variant.kernel.computes()) native.launch(product.operands);
  expect_product(native, problem, "emulated multiply");
}

// Multiplies a subnormal number by one, to see whether the device flushes it to zero. The
// capabilities that a driver reports do not tell, because compiler options may override them.
bool multiply_flushes_subnormals(Candidate& candidate) {
  const IntegerMatrix tiny(candidate, 1, 1), one(candidate, 1, 1);
  tiny.fill_column(0, is_double(tiny.precision) ? 0x1p-1030 : 0x1p-130);
  one.fill_column(0, 1);
  const Problem problem{.alpha = 1, .beta = 0, .a = tiny, .b = one.transposed(), .c = one};
  candidate.launch(upload_product(candidate, problem));
  return !result_equals(candidate, tiny);
}

// Multiplies a matrix by a unit triangular matrix, and then solves with that triangle, which must
// give the original matrix back.
void test_triangle_kernels(Candidate& candidate, bool lower) {
  const Index m = std::min<Index>(candidate.variant.kernel.granule(), 19), n = 3;
  const IntegerMatrix a(candidate, m, m), b(candidate, m, n), c(candidate, m, n);
  const MatrixView triangle = a.as_triangle(Structure::unit_triangular, lower);
  const Problem problem{.alpha = 1, .beta = 0, .a = triangle, .b = b, .c = c};
  command::Triangle step{upload_product(candidate, problem), lower, /*solves=*/false};
  candidate.launch(step);
  expect_product(candidate, problem, "triangular multiply");
  step.solves = true;
  step.operands.beta = 1;
  candidate.launch(step);
  expect_right(result_equals(candidate, b), "solve");
}

}  // namespace

bool qualify_multiply(Candidate& candidate) {
  // A variant for a device without fp64 can only pack. qualify_emulation tests that packing.
  if (!candidate.variant.kernel.computes()) return false;
  for (const Index excess : {-1, 1}) test_multiply(candidate, excess);
  if (candidate.variant.kernel.cells > 1) test_bf16x3_multiply(candidate);
  for (const bool lower : {false, true}) test_triangle_kernels(candidate, lower);
  return multiply_flushes_subnormals(candidate);
}

void qualify_emulation(const Candidate& candidate, KernelSet native) {
  Candidate packer{.kernels = native,
                   .variant = candidate.variant,
                   .context = candidate.context,
                   .queue = candidate.queue};
  for (const int spread : {0, 72, 200})
    test_emulation(packer, candidate.kernels, spread, /*is_declined=*/spread > 100);
}

}  // namespace offblas
