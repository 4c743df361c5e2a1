#include "problem/magnitudes.hpp"

#include <bit>
#include <cstring>

namespace offblas {
namespace {

constexpr std::uint32_t kAllButSignBit = 0x7fffffff;

// Converts a key, which is the upper 32 bits of a real number without its sign, back to that
// absolute value. The lower 32 bits of a double are taken as zero.
double value_of_key(std::uint32_t key, Precision precision) {
  return is_double(precision) ? std::bit_cast<double>(std::uint64_t{key} << 32)
                              : std::bit_cast<float>(key);
}

// Finds the range of magnitudes in an array of floats (one 32-bit word each) or doubles (two
// words). The loop compares only integer keys, as described at KeyRange.
template <int kWordsPerReal>
Magnitudes scan_reals(const std::byte* reals, std::size_t bytes, Precision precision) {
  const std::uint32_t infinity = key_of_infinity(precision);
  std::uint32_t below_smallest = UINT32_MAX, largest = 0, infinities = 0, nans = 0;
  for (std::size_t at = 0; at < bytes; at += 4 * std::size_t{kWordsPerReal}) {
    std::uint32_t low = 0, high = 0;
    if (kWordsPerReal == 2) std::memcpy(&low, reals + at, 4);
    std::memcpy(&high, reals + at + 4 * (std::size_t{kWordsPerReal} - 1), 4);
    // A double's low word sets the key's last bit, so that a tiny subnormal differs from zero, and
    // a NaN from infinity.
    const std::uint32_t key = (high & kAllButSignBit) | (low != 0 ? 1 : 0);
    below_smallest = std::min(below_smallest, key - 1);
    largest = std::max(largest, key < infinity ? key : 0);
    infinities |= key == infinity ? 1 : 0;
    nans |= key > infinity ? 1 : 0;
  }
  Magnitudes found = KeyRange{below_smallest, largest}.as_magnitudes(precision);
  found.has_infinity = infinities != 0;
  found.has_nan = nans != 0;
  return found;
}

}  // namespace

Magnitudes KeyRange::as_magnitudes(Precision precision) const {
  const std::uint32_t infinity = key_of_infinity(precision);
  return {value_of_key(std::min(below_smallest, infinity - 1) + 1, precision),
          value_of_key(std::min(largest, infinity - 1), precision)};
}

Magnitudes magnitudes_of(const std::byte* reals, std::size_t bytes, Precision precision) {
  return is_double(precision) ? scan_reals<2>(reals, bytes, precision)
                              : scan_reals<1>(reals, bytes, precision);
}

Magnitudes magnitudes_of(const MatrixView& view) {
  const MatrixView lines = view.by_columns();
  Magnitudes all;
  for (Index col = 0; col < lines.cols; ++col) {
    const Range rows = lines.shape.stored_rows({0, lines.rows}, col);
    // Scan the stored part of a column at once if it is contiguous, and else element by element.
    const Index run = lines.row_stride == 1 ? rows.size() : 1;
    for (Index row = rows.begin; row < rows.end; row += run) {
      all.merge(
          magnitudes_of(lines.at(row, col), run * element_bytes(view.precision), view.precision));
    }
  }
  return all;
}

}  // namespace offblas
