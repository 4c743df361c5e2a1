#include "offload/verify/operand_sums.hpp"

#include <mutex>

#include "offload/verify/rounding.hpp"
#include "offload/verify/vector_sums.hpp"

namespace offblas {
namespace {

// The size of the stack buffer in which a thread accumulates rows before it adds them to the shared
// sums.
constexpr Index kPartialBytes = 8192;

// The shared sums are locked in stripes of this many bytes, so that threads rarely wait for each
// other.
constexpr Index kStripeBytes = 2048;

// Whether the diagonal must be summed separately from the copied data. A unit diagonal is not in
// memory, a Hermitian diagonal's imaginary parts are ignored, and a symmetric or Hermitian diagonal
// would be counted twice, once with each triangle.
bool has_special_diagonal(const Shape& shape) {
  return shape.is_mirrored() || shape.structure == Structure::unit_triangular;
}

// Adds `term` to `sum`, atomically if other threads may be adding to the same sum.
template <class Real>
void add_to(Real& sum, double term, bool is_shared) {
  if (is_shared) {
    std::atomic_ref(sum).fetch_add(static_cast<Real>(term), std::memory_order_relaxed);
  } else {
    sum += static_cast<Real>(term);
  }
}

}  // namespace

// The hook on one transfer that adds each copied chunk's contribution to y' * M.
class OperandSums::SummingTap final : public Tap {
 public:
  SummingTap(std::shared_ptr<OperandSums> owner, const MatrixView& source, const LineLayout& layout,
             Index layer)
      : owner_(std::move(owner)),
        probe_(*owner_->probe_),
        layout_(layout),
        layer_(layer),
        shape_(layout.lines_are_rows ? source.shape.transposed() : source.shape),
        conjugates_(source.conjugated) {
    // A unit triangle's stored rows omit the diagonal, which `allocate` has added to the sums
    // already.
    if (has_special_diagonal(shape_)) shape_.structure = Structure::unit_triangular;
  }

  bool adds_lines_together() const override { return layout_.lines_are_rows; }

  void add(const MatrixView& values, const Block& place, const Fetch& fetch) override {
    if (!layout_.lines_are_rows) return add_columns(values, place, fetch);
    probe_.for_each_group(layout_, place.cols, [&](Range lines, Index group) {
      for_each_part(place.rows, kPartialBytes / element_bytes(values.precision), [&](Range along) {
        add_rows(values, place, {along, lines}, group, fetch);
      });
    });
  }

 private:
  // Adds the weighted rows of one group, for a matrix that is transferred row by row. All threads
  // share the group's sums, so each thread first accumulates its own rows in a local buffer.
  void add_rows(const MatrixView& values, const Block& place, const Block& part, Index group,
                const Fetch& fetch) {
    const Precision precision = values.precision;
    const Index bytes = element_bytes(precision);
    alignas(64) std::array<std::byte, kPartialBytes> partial;
    std::fill_n(partial.begin(), part.rows.size() * bytes, std::byte{0});
    for (Index line = part.cols.begin; line < part.cols.end; ++line) {
      const Range stored = shape_.stored_rows(part.rows, line);
      if (stored.is_empty()) continue;
      fetch(line);
      add_multiple(precision, probe_.weight(layout_.index_of_line(line)), conjugates_,
                   values.at(stored.begin - place.rows.begin, line - place.cols.begin),
                   stored.size(), &partial[(stored.begin - part.rows.begin) * bytes]);
    }
    const Range cols = part.rows.shifted(layout_.along().begin);
    const Index width = kStripeBytes / bytes;
    for (Index stripe = cols.begin / width; stripe * width < cols.end; ++stripe) {
      const Range in_stripe = cols.within(Range{0, width}.shifted(stripe * width));
      const std::lock_guard lock(owner_->stripes_[(stripe + 7 * group) % owner_->stripes_.size()]);
      add_multiple(precision, /*weight=*/1, /*conjugates=*/false,
                   &partial[(in_stripe.begin - cols.begin) * bytes], in_stripe.size(),
                   owner_->sums(group, layer_, in_stripe.begin));
    }
  }

  // For a matrix that is transferred column by column: adds each column's dot product with each
  // group of the probe vector.
  void add_columns(const MatrixView& values, const Block& place, const Fetch& fetch) {
    const Precision precision = values.precision;
    const Index first = layout_.along().begin;
    const Range piece = place.rows.shifted(first), groups = probe_.groups_in(piece);
    for (Index line = place.cols.begin; line < place.cols.end; ++line) {
      fetch(line);
      const Range stored = shape_.stored_rows(place.rows, line).shifted(first);
      for (Index group = groups.begin; group < groups.end; ++group) {
        const Range rows = probe_.group(group).within(stored);
        if (rows.is_empty()) continue;
        const std::byte* run = values.at(rows.begin - piece.begin, line - place.cols.begin);
        const Scalar sum =
            conjugate_if(conjugates_, weighted_sum(precision, probe_.weights(rows.begin), run,
                                                   rows.size(), /*wants_squares=*/false)
                                          .sum);
        // If this chunk holds only some of the group's rows, another thread may be adding the rest
        // to the same sum.
        const bool is_shared = probe_.group(group).within(piece) != probe_.group(group);
        with_element_type(precision, [&]<class Element>(Element) {
          auto* to = reinterpret_cast<RealOf<Element>*>(
              owner_->sums(group, layer_, layout_.index_of_line(line)));
          add_to(to[0], sum.real(), is_shared);
          if (is_complex(precision)) add_to(to[1], sum.imag(), is_shared);
        });
      }
    }
  }

  std::shared_ptr<OperandSums> owner_;
  const Probe& probe_;
  LineLayout layout_;
  Index layer_;

  // Which elements of the transfer are summed, with the transfer's lines seen as columns.
  Shape shape_;
  bool conjugates_;
};

OperandSums::OperandSums(std::shared_ptr<const Probe> probe, const MatrixView& matrix)
    : probe_(std::move(probe)), matrix_(matrix), groups_(probe_->group_count()) {}

std::unique_ptr<Tap> OperandSums::tap(const MatrixView& source, const LineLayout& layout,
                                      bool is_image) {
  const Block& block = layout.block;
  if (is_complete_ || !tapped_.emplace(block.rows.begin, block.cols.begin, is_image).second)
    return nullptr;
  const Range groups = probe_->groups_in(block.rows);
  for (Index group = groups.begin; group < groups.end; ++group) allocate(group);
  const bool is_conjugate = is_image && source.shape.structure == Structure::hermitian;
  return std::make_unique<SummingTap>(shared_from_this(),
                                      is_conjugate ? source.conjugate() : source, layout,
                                      /*layer=*/is_image ? 1 : 0);
}

void OperandSums::sum_from_memory(Steps& steps) {
  if (is_complete_) return;
  const bool by_columns = matrix_.lies_by_columns();
  Taps taps{tap(matrix_, {matrix_.whole(), /*lines_are_rows=*/!by_columns})};
  if (matrix_.shape.is_mirrored()) {
    taps.push_back(tap(matrix_.transposed(), {matrix_.whole(), /*lines_are_rows=*/by_columns},
                       /*is_image=*/true));
  }
  is_complete_ = true;
  // A thread takes a few megabytes at a time: enough lines to make adding them up worth a lock, in
  // pieces that are long enough for the processor's prefetcher.
  constexpr Index kChunkElements = 1 << 19, kLongestPiece = 1 << 13;
  MatrixView lines = matrix_.by_columns();
  // The sums need contiguous elements, which a vector with an increment lacks.
  std::vector<std::byte> gathered(lines.row_stride != 1 ? lines.bytes() : 0);
  if (!gathered.empty()) {
    const MatrixView dense =
        col_major(lines.precision, gathered.data(), lines.rows, lines.cols, lines.rows);
    lines.conjugated = false;
    fill_matrix(dense, [&](Index row, Index col) { return element_at(lines, row, col); });
    lines = dense;
  }
  const Index pieces = ceil_div(lines.rows, kLongestPiece), length = ceil_div(lines.rows, pieces);
  const Index chunk_lines = kChunkElements / length;
  steps.for_each(pieces * ceil_div(lines.cols, chunk_lines), [&](Index chunk) {
    const Block place{
        Range{0, length}.shifted(chunk % pieces * length).within({0, lines.rows}),
        Range{0, chunk_lines}.shifted(chunk / pieces * chunk_lines).within({0, lines.cols})};
    for (const auto& each : taps) each->add(lines.block(place), place, [](Index /*line*/) {});
  });
}

void OperandSums::allocate(Index group) {
  if (!groups_[group].empty()) return;
  groups_[group].resize(layers() * matrix_.cols * element_bytes(matrix_.precision));
  if (!has_special_diagonal(matrix_.shape)) return;
  const Index diagonal = matrix_.shape.diagonal;
  const Range rows = probe_->group(group).within(Range{0, matrix_.cols}.shifted(diagonal));
  with_element_type(matrix_.precision, [&]<class Element>(Element) {
    auto* sums = reinterpret_cast<Element*>(groups_[group].data());
    for (Index row = rows.begin; row < rows.end; ++row) {
      sums[row - diagonal] = static_cast<RealOf<Element>>(probe_->weight(row)) *
                             load<Element>(matrix_, row, row - diagonal);
    }
  });
}

std::byte* OperandSums::sums(Index group, Index layer, Index first_col) {
  return groups_[group].data() +
         (layer * matrix_.cols + first_col) * element_bytes(matrix_.precision);
}

Range OperandSums::columns_of(Index group) const {
  const Range all{0, matrix_.cols};
  return matrix_.shape.is_mirrored() ? all
                                     : matrix_.shape.trimmed({probe_->group(group), all}).cols;
}

bool OperandSums::is_finite(Index group) const {
  return magnitudes_of(groups_[group].data(), groups_[group].size(), matrix_.precision).is_finite();
}

void OperandSums::recompute(Index group) {
  std::ranges::fill(groups_[group], std::byte{0});
  with_element_type(matrix_.precision, [&]<class Element>(Element) {
    auto* sums = reinterpret_cast<Element*>(groups_[group].data());
    for_each_element<Element>(matrix_, {probe_->group(group), columns_of(group)},
                              [&](Index row, Index col, Element value) {
                                const auto weight =
                                    *reinterpret_cast<const RealOf<Element>*>(probe_->weights(row));
                                if (weight != 0) sums[col] += weight * value;
                              });
  });
}

}  // namespace offblas
