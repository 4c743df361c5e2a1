#include "offload/verify/column_check.hpp"

#include <cstring>

#include "offload/verify/vector_sums.hpp"

namespace offblas {

Verdict ColumnCheck::judge(const Window& window) {
  const Index words = element_bytes(window.values.precision) / 4;
  for (Index i = 0; i < window.lines.size(); ++i) {
    const Index col = layout_.index_of_line(window.lines.begin + i);
    const Range rows = shape_.stored_rows(layout_.block.rows, col);
    if (rows.is_empty()) continue;
    const std::uint32_t found = checksum(window.values.at(rows.begin - layout_.first_along(), i),
                                         rows.size() * words, rows.begin * words, salt_);
    if (std::memcmp(&found, checksums_.at(0, col), sizeof found) != 0) return Verdict::wrong;
  }
  return Verdict::right;
}

}  // namespace offblas
