#include "offload/dispatch/element_samples.hpp"

#include <cstring>
#include <random>

#include "offload/verify/probe.hpp"

namespace offblas {

void ElementSamples::draw(const MatrixView& lines, std::size_t count) {
  std::minstd_rand random(static_cast<std::uint32_t>(random_bits() >> 32));
  const auto below = [&](Index end) { return static_cast<Index>(random()) % end; };
  samples_.reserve(count);
  while (samples_.size() < count) {
    const Index col = below(lines.cols);
    const Range stored = lines.shape.stored_rows({0, lines.rows}, col);
    if (stored.is_empty()) continue;
    Sample& sample = samples_.emplace_back(Sample{stored.begin + below(stored.size()), col, {}});
    std::memcpy(sample.bits.data(), lines.at(sample.row, col), element_bytes(lines.precision));
  }
}

bool ElementSamples::match(const MatrixView& view, const Block& place) {
  const MatrixView lines = view.by_columns();
  bool matches = true;
  for (std::size_t i = 0; i < std::min(kComparedAtOnce, samples_.size()); ++i) {
    const Sample& sample = samples_[next_++ % samples_.size()];
    const Index row = sample.row - place.rows.begin, col = sample.col - place.cols.begin;
    if (col < 0 || col >= lines.cols || row < 0 || row >= lines.rows ||
        lines.shape.stored_rows({row, row + 1}, col).is_empty())
      continue;
    matches &=
        std::memcmp(sample.bits.data(), lines.at(row, col), element_bytes(lines.precision)) == 0;
  }
  return matches;
}

}  // namespace offblas
