#include "offload/device_blas/backup.hpp"

#include <cstring>

namespace offblas {

Backup::Backup(const MatrixView& matrix, Stream& stream) : lines_(matrix.by_columns()) {
  for (Index line = 0; line < lines_.cols; ++line) {
    offsets_.push_back(offsets_.back() + lines_.shape.stored_rows({0, lines_.rows}, line).size() *
                                             element_bytes(lines_.precision));
  }
  copy_.reset(static_cast<std::byte*>(std::malloc(offsets_.back())));
  if (!copy_) throw std::bad_alloc();
  constexpr Index kLinesPerTurn = 64;
  stream.for_each_on_host(ceil_div(lines_.cols, kLinesPerTurn), [this](Index turn) {
    const Range own =
        Range{0, kLinesPerTurn}.shifted(turn * kLinesPerTurn).within({0, lines_.cols});
    for (Index line = own.begin; line < own.end; ++line)
      std::memcpy(copy_.get() + offsets_[line], start_of(line),
                  offsets_[line + 1] - offsets_[line]);
  });
}

std::byte* Backup::start_of(Index line) const {
  return lines_.at(lines_.shape.stored_rows({0, lines_.rows}, line).begin, line);
}

void Backup::restore() const {
  for (Index line = 0; line < lines_.cols; ++line)
    std::memcpy(start_of(line), copy_.get() + offsets_[line], offsets_[line + 1] - offsets_[line]);
}

}  // namespace offblas
