// The operations of a Stream that cross the link between the host and the device.

#include "offload/device_blas/stream.hpp"

namespace offblas {
namespace {

// Whether a matrix is contiguous and aligned, so that it can cross the link as it lies. Any other
// is copied through the staging pool.
bool is_one_run(const DeviceMatrix& matrix) {
  return matrix.row_stride == 1 && matrix.col_stride == matrix.rows &&
         matrix.extent().offset % kAlignment == 0;
}

}  // namespace

void Stream::upload_part(const Transfer& from, const DeviceMatrix& to) {
  cost_.bytes_up += static_cast<double>(from.lines.bytes());
  // A transfer writes whole units of alignment, so one of another length would overwrite the
  // columns behind it, and must be staged.
  if (is_one_run(to) && from.lines.bytes() % kAlignment == 0)
    return steps_.upload(from, to.aligned_extent());
  const Region region = arena_.allocate_transient(Pool::staging, from.lines.bytes());
  steps_.upload(from, region);
  copy(dense_by_columns(region, precision_, to.rows, to.cols), to);
}

DeviceMatrix Stream::upload_probes(Index rows, const std::shared_ptr<HostProduct>& host) {
  const DeviceMatrix probes = allocate_dense(rows, command::kProbeColumns);
  if (host)
    steps_.upload({.lines = host->probes(), .is_caller_data = false, .owner = host},
                  probes.aligned_extent());
  return probes;
}

Probed Stream::begin_upload(const MatrixView& from, const DeviceMatrix& to) {
  const std::shared_ptr<HostProduct> host = make_host_product(from);
  // A check may later read a row or the diagonal of this matrix, which passes through the staging
  // pool.
  plan_transfer_of(std::max(from.rows, from.cols) * element_bytes(precision_));
  DeviceMatrix matrix = to;
  matrix.shape = from.shape;
  matrix.conjugated = from.conjugated;
  return {matrix,
          upload_probes(from.cols, host),
          {allocate_dense(from.rows, command::kProbeColumns), host}};
}

void Stream::upload_columns(const MatrixView& from, Range cols, const Probed& to) {
  const std::shared_ptr<HostProduct>& host = to.product.on_host;
  for_each_part(cols, blocking_.transfer_columns(from), [&](Range part_cols) {
    const Block stored = from.shape.trimmed({{0, from.rows}, part_cols});
    const MatrixView part = from.block(stored);
    const DeviceMatrix place = to.matrix.block(stored);
    // Even a single row or column goes in the order of the whole matrix. All parts add to the same
    // probe sums, and threads that add by rows do not exclude those that add by columns.
    const bool by_columns = from.lies_by_columns();
    upload_part({.lines = by_columns ? part : part.transposed(),
                 .taps = host ? host->taps(stored) : Taps{}},
                by_columns ? place : place.transposed());
  });
  // For a symmetric or Hermitian matrix only the sizes of this probe product's terms are used, and
  // the stored triangle alone shows those.
  DeviceMatrix uploaded = to.matrix.shaped_block({{0, from.rows}, cols});
  if (uploaded.shape.is_mirrored()) uploaded.shape.structure = Structure::triangular;
  const command::ProbeGemv product{.matrix = uploaded,
                                   .probes = to.probes.row_range(cols),
                                   .product = to.product.on_device,
                                   .adds = cols.begin > 0};
  cost_.add(product.cost(blocking_), kHiddenLaunchShare);
  steps_.run(product);
}

Probed Stream::upload(const MatrixView& from, const DeviceMatrix& to) {
  Probed probed = begin_upload(from, to);
  for_each_part({0, from.cols}, std::max(blocking_.strip, from.cols / 8),
                [&](Range cols) { upload_columns(from, cols, probed); });
  return probed;
}

void Stream::upload_generated(const Generator& generator, const DeviceMatrix& to) {
  upload_part({.lines = col_major(precision_, nullptr, to.rows, to.cols, to.rows),
               .is_caller_data = false,
               .generator = generator},
              to);
}

void Stream::laset(const DeviceMatrix& matrix, bool is_unit) {
  static constexpr std::array<std::complex<float>, 2> kSingle{0, 1};
  static constexpr std::array<std::complex<double>, 2> kDouble{0, 1};
  const void* numbers = is_double(precision_) ? static_cast<const void*>(&kDouble) : &kSingle;
  const Index one = 2 / parts(precision_);
  const MatrixView both = col_major(precision_, numbers, one + 1, 1, one + 1);
  const Region region = arena_.allocate_transient(Pool::staging, both.bytes());
  steps_.upload({.lines = both, .is_caller_data = false}, region);
  const auto fill = [&](const DeviceMatrix& to, Index number) {
    // With both strides zero, every element of the source is the same number.
    const Index offset = region.offset / element_bytes(precision_) + number;
    copy({{}, region.pool, precision_, /*conjugated=*/false, offset, to.rows, to.cols, 0, 0}, to);
  };
  fill(matrix, 0);
  if (is_unit) fill(matrix.diagonal(), one);
}

Probed Stream::identity(Index order) {
  const DeviceMatrix matrix = allocate(order, order);
  laset(matrix, /*is_unit=*/true);
  const std::shared_ptr<HostProduct> host = make_host_product(precision_, order);
  const DeviceMatrix probes = upload_probes(order, host);
  return {matrix, probes, {probes, host}};
}

HostMatrix Stream::host_matrix(Index rows, Index cols) const {
  const HostMatrix without_memory{col_major(precision_, nullptr, rows, cols, rows)};
  return decide_on_host(without_memory, [&] { return HostMatrix::zeros(precision_, rows, cols); });
}

DeviceMatrix Stream::upload_vector(const HostMatrix& values) {
  const DeviceMatrix vector = allocate_dense(1, values.size());
  steps_.upload(values.transfer(), vector.aligned_extent());
  return vector;
}

Future Stream::read(const DeviceMatrix& from) {
  HostMatrix values = host_matrix(from.rows, from.cols);
  if (values.size() > 0) download(from, values.transfer());
  values.conjugated = from.conjugated;
  return {values, &steps_, steps_.download_ticket()};
}

void Stream::download(const DeviceMatrix& from, const Transfer& to) {
  cost_.bytes_down += static_cast<double>(to.lines.bytes());
  if (to.order == Order::forward && is_one_run(from))
    return steps_.download(from.aligned_extent(), to);
  const Region region = arena_.allocate_transient(Pool::staging, to.lines.bytes());
  copy(to.order == Order::forward ? from : from.cols_reversed(),
       dense_by_columns(region, precision_, from.rows, from.cols));
  steps_.download(region, to);
}

}  // namespace offblas
