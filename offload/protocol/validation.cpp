#include "offload/protocol/validation.hpp"

#include <climits>
#include <numeric>

#include "kernels/lapack/aux_layout.hpp"
#include "kernels/lapack/labrd_layout.hpp"
#include "kernels/lapack/latrd_layout.hpp"
#include "offload/protocol/channel.hpp"

namespace offblas {
namespace {

using namespace command;

// Kernels count rows in an int, also after doubling them for complex numbers and padding them.
constexpr Index kMaxSize = (Index{1} << 30) - 1024;

// Sums of a few offsets up to this, in bytes or elements, cannot overflow.
constexpr Index kMaxOffset = Index{1} << 48;

void require(bool holds, const char* rule) {
  if (!holds) throw InvalidCommand(rule);
}

bool is_within(Index value, Index least, Index most) { return least <= value && value <= most; }

// Whether `count` steps of `stride` stay short of kMaxOffset.
bool is_bounded(Index count, Index stride) {
  const Index longest = kMaxOffset / std::max<Index>(count, 1);
  return is_within(stride, -longest, longest);
}

// Loading a bool that holds another value is undefined, so this looks at its byte.
void check_flag(const bool& flag) {
  require(*reinterpret_cast<const unsigned char*>(&flag) <= 1, "a flag is neither on nor off");
}

void check_precision(Precision precision) {
  require(index_of(precision) < kPrecisions.size(), "there is no such precision");
}

class Validator {
 public:
  explicit Validator(const Holdings& holdings) : holdings_(holdings) {}

  void operator()(const Open& open) const {
    const PipelineParameters& pipeline = open.pipeline;
    check_flag(pipeline.is_direct);
    require(is_within(pipeline.ring_bytes, 1, kLargestRingBytes) &&
                pipeline.ring_bytes % (1 << 20) == 0 &&
                is_within(pipeline.transfer_bytes, 1 << 10, pipeline.ring_bytes) &&
                is_within(pipeline.compute_queues, 1, 16) &&
                is_within(pipeline.spin_microseconds, 0, 100'000) &&
                is_within(pipeline.idle_seconds, 1, 86'400),
            "a parameter of the pipeline is out of range");
  }

  void operator()(const Prepare& variant) const {
    check_precision(variant.precision);
    check_flag(variant.ignores_verdict);
    check_flag(variant.is_lapack);
    require(variant.kernel.form <= KernelForm::pack_only &&
                (variant.kernel.form == KernelForm::matrix_unit || variant.kernel.cells == 1) &&
                !broken_rule(variant.kernel, variant.precision),
            "there is no such kernel");
    require(!variant.is_lapack || variant.kernel.computes(), "LAPACK needs fp64");
    require(!variant.is_emulation() ||
                (!variant.is_lapack && is_double(variant.precision) && !broken_rule(variant.int8) &&
                 variant.kernel == holdings_.kernels[index_of(variant.precision)]),
            "there is no such emulation of the kernel that is prepared");
  }

  void operator()(const Reserve& reserve) const {
    for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
      const Index most = is_mapped(static_cast<Pool>(pool)) ? kMaxSharedBytes : kMaxOffset;
      require(is_within(reserve.bytes[pool], 0, most), "a pool's size is out of range");
    }
  }

  void operator()(const Priority& priority) const { check_flag(priority.is_high); }
  void operator()(const Trace& trace) const { check_flag(trace.is_on); }
  void operator()(const Upload& upload) const { check_transfer(upload.to); }
  void operator()(const Download& download) const { check_transfer(download.from); }

  void operator()(const Pack& pack) const {
    check_flag(pack.merges);
    check(pack.from);
    check(pack.to, pack.from.precision);
    require(is_within(pack.first_depth, 0, pack.to.depth - pack.from.cols),
            "a pack passes the depth of its micro-panels");
  }

  void operator()(const Multiply& multiply) const {
    check_product(multiply);
    const PackedLayout& layout = multiply.left.layout;
    require(layout.kernel.computes(), "there is no native multiply");
    const bool is_fallback = multiply.split.tiles == 0 && multiply.split.parts == 0;
    require(!is_fallback || multiply.partials.bytes >= kAlignment, "a fallback has no workspace");
    const auto [tiles, shares] = is_fallback ? SplitK{} : multiply.split;
    const Index all_tiles =
        tile_count(layout.kernel, layout.precision, multiply.result.rows, multiply.result.cols);
    const Index steps = layout.steps(multiply.left.depth);
    require(steps <= layout.steps(multiply.right.depth), "the operands differ in depth");
    require(
        is_within(shares, 1, std::min(steps, INT_MAX / steps)) &&
            all_tiles <= INT_MAX / 8 / shares && is_within(tiles, 0, all_tiles) &&
            tiles * shares * tile_bytes(layout.kernel, layout.precision) <= multiply.partials.bytes,
        "a split does not fit its product");
  }

  // Its kernels index tables by what they have left in the workspace, so nothing else may lie
  // there.
  void operator()(const Emulate& emulate) const {
    const Multiply& operands = emulate.operands;
    check_product(operands);
    const Precision precision = operands.result.precision;
    require(emulate.int8 == holdings_.int8_kernels[index_of(precision)],
            "that emulation is not prepared");
    require(operands.left.depth * parts(precision) <= kMaxEmulatedDepth &&
                operands.left.depth <= operands.right.depth &&
                std::max(operands.result.rows, operands.result.cols) <= kMaxEmulatedSide &&
                emulate.layout().bytes() <= operands.partials.bytes &&
                !operands.partials.overlaps(operands.result.extent()),
            "an emulation does not fit its workspace");
  }

  void operator()(const Reduce& reduce) const {
    (*this)(reduce.operands);
    require(reduce.operands.split.tiles > 0, "there is nothing to reduce");
  }

  void operator()(const Triangle& triangle) const {
    check_flag(triangle.lower);
    check_flag(triangle.solves);
    const Multiply& operands = triangle.operands;
    check_product(operands);
    require(operands.left.layout.kernel.computes(), "there are no triangle kernels");
    require(operands.result.rows <= std::min({operands.left.layout.kernel.granule(),
                                              operands.left.depth, operands.right.depth}),
            "a triangle is larger than its operands");
  }

  void operator()(const Copy& copy) const {
    check_flag(copy.conjugates);
    check_flag(copy.adds);
    check(copy.from);
    check_mirror_image(copy.from);
    check_for_lapack(copy.to);
    require(copy.from.precision == copy.to.precision && copy.from.rows == copy.to.rows &&
                copy.from.cols == copy.to.cols,
            "a copy's matrices differ");
  }

  void operator()(const Panel& panel) const {
    require(panel.kind <= Factorisation::qr, "there is no such factorisation");
    check_columns(panel.columns, panel.aux, panel.base);
    require(lies_by_columns(panel.columns), "a panel's columns are laid out wrongly");
    require(panel.columns.cols <= std::min(panel.columns.rows, kWidestPanel),
            "a panel is too wide");
    if (panel.kind != Factorisation::cholesky)
      check_aux(panel.aux, aux_per_column(panel.kind), panel.columns.cols);
  }

  void operator()(const Latrd& latrd) const {
    const DeviceMatrix& square = latrd.square;
    check_columns(square, latrd.work, 0);
    require(lies_by_columns(square) && square.rows == square.cols &&
                is_within(latrd.width, 1,
                          std::min(square.rows - 1, LatrdLayout::widest(square.precision))),
            "a panel is too wide, or not part of a square");
    const LatrdLayout layout{square.precision, square.rows, latrd.width};
    check_aux(latrd.work, layout.rows(), layout.cols());
  }

  void operator()(const Labrd& labrd) const {
    const DeviceMatrix& matrix = labrd.matrix;
    check_columns(matrix, labrd.work, 0);
    require(
        lies_by_columns(matrix) && matrix.rows >= matrix.cols &&
            is_within(labrd.width, 1, std::min(matrix.cols, LabrdLayout::widest(matrix.precision))),
        "a panel is too wide, or not part of a tall matrix");
    const LabrdLayout layout{matrix.precision, matrix.rows, matrix.cols, labrd.width};
    check_aux(labrd.work, layout.rows(), layout.cols());
  }

  void operator()(const Laswp& swap) const {
    check_flag(swap.undoes);
    check_columns(swap.columns, swap.aux, swap.base);
    check_aux(swap.aux, 1, swap.aux.cols);
    require(swap.aux.cols <= swap.columns.rows, "there are more swaps than rows");
  }

  void operator()(const Orient& orient) const {
    check_for_lapack(orient.columns);
    require(lies_by_columns(orient.columns), "vectors are laid out wrongly");
  }

  void operator()(const Gemv& gemv) const {
    check_flag(gemv.adds);
    const DeviceMatrix& matrix = gemv.matrix;
    check_for_lapack(matrix);
    check_mirror_image(matrix);
    check_vectors(gemv.from, matrix.precision, matrix.cols, kProbeColumns);
    check_vectors(gemv.to, matrix.precision, matrix.rows, kProbeColumns);
  }

  void operator()(const Checksum& sum) const {
    check_for_lapack(sum.columns);
    check_vectors(sum.to, sum.columns.precision, 1, sum.columns.cols);
    require(sum.to.col_stride == 1, "checksums are laid out wrongly");
  }

 private:
  bool is_mapped(Pool pool) const {
    return holdings_.pipeline->is_direct && is_reached_by_host(pool);
  }

  void check(const Region& region) const {
    require(index_of(region.pool) < kPoolCount, "there is no such pool");
    const Index size = holdings_.pools[index_of(region.pool)];
    require(is_within(region.offset, 0, size) && is_within(region.bytes, 0, size - region.offset),
            "a region lies outside its pool");
  }

  void check_aligned(const Region& region) const {
    check(region);
    require(region.offset % kAlignment == 0, "a region is not aligned");
  }

  void check_transfer(const Region& region) const {
    check(region);
    require(region.bytes > 0, "a transfer is empty");
    require(!holdings_.pipeline->is_direct || is_mapped(region.pool),
            "the host does not reach that pool");
  }

  void check(const DeviceMatrix& matrix) const {
    check_precision(matrix.precision);
    check_flag(matrix.conjugated);
    check_flag(matrix.shape.lower);
    require(matrix.shape.structure <= Structure::unit_triangular &&
                is_bounded(1, matrix.shape.diagonal) && is_within(matrix.rows, 1, kMaxSize) &&
                is_within(matrix.cols, 1, kMaxSize) && is_bounded(1, matrix.offset) &&
                is_bounded(matrix.rows, matrix.row_stride) &&
                is_bounded(matrix.cols, matrix.col_stride),
            "a matrix is out of range");
    check(matrix.extent());
  }

  // One whose elements coincide could be of any size, and its kernel could run for ever.
  void check_written(const DeviceMatrix& matrix) const {
    check(matrix);
    require(matrix.rows * matrix.cols <= matrix.extent().bytes / element_bytes(matrix.precision),
            "a result overlaps itself");
  }

  void check(const PackedView& view, Precision precision) const {
    const PackedLayout& layout = view.layout;
    require(layout.precision == precision && layout.operand <= Operand::right &&
                layout.kernel == holdings_.kernels[index_of(precision)],
            "an operand is not packed for the kernel that is prepared");
    require(is_within(view.rows, 1, kMaxSize) && is_within(view.depth, 1, kMaxSize) &&
                is_within(view.offset, 0, kMaxOffset) &&
                is_bounded(layout.micro_panels(view.rows), view.micro_panel_stride) &&
                view.micro_panel_stride >= layout.micro_panel_bytes(view.depth),
            "micro-panels are out of range");
    // A GPU faults on a vector load that is not aligned.
    const Index unit = std::gcd(kAlignment, layout.micro_panel_bytes(1));
    require(view.offset % unit == 0 && view.micro_panel_stride % unit == 0,
            "micro-panels are not aligned");
    check(view.extent());
  }

  void check_product(const Multiply& product) const {
    check_written(product.result);
    check(product.left, product.result.precision);
    check(product.right, product.result.precision);
    check_aligned(product.partials);
    require(product.left.layout.operand == Operand::left &&
                product.right.layout.operand == Operand::right &&
                product.result.rows <= product.left.rows &&
                product.result.cols <= product.right.rows,
            "a result is larger than its operands");
  }

  void check_for_lapack(const DeviceMatrix& written) const {
    check_written(written);
    require(holdings_.has_lapack[index_of(written.precision)], "no LAPACK kernels are prepared");
  }

  static void check_mirror_image(const DeviceMatrix& matrix) {
    require(
        !matrix.shape.is_mirrored() || (matrix.rows == matrix.cols && matrix.shape.diagonal == 0),
        "a mirror image lies outside its matrix");
  }

  static bool lies_by_columns(const DeviceMatrix& matrix) {
    return matrix.row_stride == 1 && matrix.col_stride >= matrix.rows;
  }

  // These kernels take one buffer.
  void check_columns(const DeviceMatrix& columns, const DeviceMatrix& aux, Index base) const {
    check_for_lapack(columns);
    check(aux);
    require((lies_by_columns(columns) || lies_by_columns(columns.transposed())) &&
                aux.pool == columns.pool && aux.precision == columns.precision &&
                is_within(base, 0, kMaxSize),
            "a panel's columns are laid out wrongly");
  }

  void check_vectors(const DeviceMatrix& matrix, Precision precision, Index rows,
                     Index cols) const {
    check(matrix);
    require(matrix.precision == precision && matrix.rows == rows && matrix.cols == cols &&
                lies_by_columns(matrix),
            "a probe or a checksum is laid out wrongly");
  }

  static void check_aux(const DeviceMatrix& aux, Index rows, Index cols) {
    require(aux.rows == rows && aux.cols == cols && aux.row_stride == 1 && aux.col_stride == rows,
            "a panel's pivots or tau are laid out wrongly");
  }

  const Holdings& holdings_;
};

}  // namespace

void validate(const Command& command, const Holdings& holdings) {
  require(command.index() < std::variant_size_v<Command>, "there is no such command");
  require(std::holds_alternative<Open>(command) != holdings.pipeline.has_value(),
          "the device is opened first, and once");
  std::visit(Validator(holdings), command);
}

}  // namespace offblas
