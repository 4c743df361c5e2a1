#include "offload/verify/column_check.hpp"

#include <cstring>

#include "offload/verify/vector_sums.hpp"

namespace offblas {

void ColumnCheck::add(const MatrixView& values, const Block& place, const Fetch& /*fetch*/) {
  if (!layout_.lines_are_rows) return;
  // A thread accumulates the checksums of this many 32-bit words of a row locally, over all its
  // rows, before it adds them to the shared atomic sums.
  constexpr Index kWordsAtOnce = 2048;
  const Index words = element_bytes(values.precision) / 4, first = layout_.along().begin;
  for_each_part(place.rows.shifted(first), kWordsAtOnce / words, [&](Range cols) {
    std::array<std::uint32_t, kWordsAtOnce> local_sums{};
    for (Index line = place.cols.begin; line < place.cols.end; ++line) {
      const Index row = layout_.index_of_line(line);
      const Range stored = shape_.transposed().stored_rows(cols, row);
      if (stored.is_empty()) continue;
      add_to_checksums(values.at(stored.begin - first - place.rows.begin, line - place.cols.begin),
                       stored.size(), words, row, salt_,
                       &local_sums[(stored.begin - cols.begin) * words]);
    }
    for (Index word = 0; word < cols.size() * words; ++word)
      sums_[cols.begin - first + word / words].fetch_add(local_sums[word],
                                                         std::memory_order_relaxed);
  });
}

Verdict ColumnCheck::judge(const Window& window) {
  const Index words = element_bytes(window.values.precision) / 4;
  const auto matches = [&](Index col, std::uint32_t found) {
    return std::memcmp(&found, checksums_.at(0, col), sizeof found) == 0;
  };
  for (Index i = 0; i < std::ssize(sums_); ++i) {
    if (!matches(layout_.along().begin + i, sums_[i])) return Verdict::wrong;
  }
  for (Index i = 0; !layout_.lines_are_rows && i < window.lines.size(); ++i) {
    const Index col = layout_.index_of_line(window.lines.begin + i);
    const Range rows = shape_.stored_rows(layout_.block.rows, col);
    if (rows.is_empty()) continue;
    const std::uint32_t found = checksum(window.values.at(rows.begin - layout_.along().begin, i),
                                         rows.size() * words, rows.begin * words, salt_);
    if (!matches(col, found)) return Verdict::wrong;
  }
  return Verdict::right;
}

}  // namespace offblas
