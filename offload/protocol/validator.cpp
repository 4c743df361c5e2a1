#include "offload/protocol/validator.hpp"

#include <numeric>

namespace offblas {
namespace {

// Whether the absolute value of count * stride is at most kMaxOffset. The test divides, so that it
// cannot overflow.
bool is_span_bounded(Index count, Index stride) {
  const Index longest = Validator::kMaxOffset / std::max<Index>(count, 1);
  return is_within(stride, -longest, longest);
}

}  // namespace

// A bool from a client may hold any byte. Loading a bool that is neither 0 nor 1 is undefined
// behaviour, so the check reads the value as an unsigned char.
void Validator::flag(const bool& value) const {
  require_valid(*reinterpret_cast<const unsigned char*>(&value) <= 1,
                "a flag is neither on nor off");
}

void Validator::precision(Precision value) const {
  require_valid(index_of(value) < kPrecisions.size(), "there is no such precision");
}

void Validator::region(const Region& bytes) const {
  require_valid(index_of(bytes.pool) < kBufferCount, "there is no such pool");
  const Index size = holdings.bytes_of(bytes.pool);
  require_valid(is_within(bytes.offset, 0, size) && is_within(bytes.bytes, 0, size - bytes.offset),
                "a region lies outside its pool");
}

void Validator::transfer(const Region& bytes) const {
  region(bytes);
  require_valid(bytes.bytes > 0, "a transfer is empty");
  require_valid(!holdings.pipeline->is_direct || holdings.is_mapped(bytes.pool),
                "the host does not reach that pool");
}

void Validator::matrix(const DeviceMatrix& view) const {
  precision(view.precision);
  flag(view.conjugated);
  flag(view.shape.lower);
  require_valid(view.shape.structure <= Structure::unit_triangular &&
                    is_span_bounded(1, view.shape.diagonal) && is_within(view.rows, 1, kMaxSize) &&
                    is_within(view.cols, 1, kMaxSize) && is_span_bounded(1, view.offset) &&
                    is_span_bounded(view.rows, view.row_stride) &&
                    is_span_bounded(view.cols, view.col_stride),
                "a matrix is out of range");
  region(view.extent());
}

// With strides that make elements coincide, such as zero, a matrix of any dimensions would fit in a
// small buffer, and a kernel that writes the matrix could run almost for ever.
void Validator::result(const DeviceMatrix& view) const {
  matrix(view);
  require_valid(view.rows * view.cols <= view.extent().bytes / element_bytes(view.precision),
                "a result overlaps itself");
}

void Validator::with_mirror_image(const DeviceMatrix& view) const {
  matrix(view);
  require_valid(!view.shape.is_mirrored() || (view.rows == view.cols && view.shape.diagonal == 0),
                "a mirror image lies outside its matrix");
}

void Validator::packed(const PackedView& view, Precision of_elements) const {
  const PackedLayout& layout = view.layout;
  require_valid(layout.precision == of_elements && layout.operand <= Operand::right &&
                    layout.kernel == holdings.kernels[index_of(of_elements)],
                "an operand is not packed for the kernel that is prepared");
  require_valid(is_within(view.rows, 1, kMaxSize) && is_within(view.depth, 1, kMaxSize) &&
                    is_within(view.offset, 0, kMaxOffset) &&
                    is_span_bounded(layout.micro_panels(view.rows), view.micro_panel_stride) &&
                    view.micro_panel_stride >= layout.micro_panel_bytes(view.depth),
                "micro-panels are out of range");
  // The multiply kernel reads packed data with vector loads, and a GPU faults on a misaligned one.
  const Index unit = std::gcd(kAlignment, layout.micro_panel_bytes(1));
  require_valid(view.offset % unit == 0 && view.micro_panel_stride % unit == 0,
                "micro-panels are not aligned");
  region(view.extent());
}

void Validator::columns(const DeviceMatrix& view, Precision of_elements, Index rows,
                        Index cols) const {
  matrix(view);
  require_valid(view.precision == of_elements && view.rows == rows && view.cols == cols &&
                    view.lies_by_columns(),
                "a matrix is laid out wrongly for its kernel");
}

void Validator::aux(const DeviceMatrix& view, const DeviceMatrix& owner, Index rows,
                    Index cols) const {
  columns(view, owner.precision, rows, cols);
  require_valid(view.pool == owner.pool && view.col_stride == rows,
                "auxiliary values are laid out wrongly");
}

}  // namespace offblas
