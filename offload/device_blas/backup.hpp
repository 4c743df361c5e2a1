#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// A copy of the stored elements of one of the caller's matrices, from which the matrix is restored
// if a result that overwrites it does not come down whole.
class Backup {
 public:
  // Copies the matrix with the help of the stream's copy threads. Throws std::bad_alloc.
  Backup(const MatrixView& matrix, Stream& stream);

  // Makes a backup, or returns null in a dry run, which writes nothing.
  static std::shared_ptr<Backup> of(const MatrixView& matrix, Stream& stream) {
    return stream.decide_on_host(std::shared_ptr<Backup>(),
                                 [&] { return std::make_shared<Backup>(matrix, stream); });
  }

  void restore() const;

 private:
  std::byte* start_of(Index line) const;

  MatrixView lines_;
  // The byte offset of each row or column in the copy, and last the size of the copy.
  std::vector<std::size_t> offsets_{0};
  std::unique_ptr<std::byte, decltype(&std::free)> copy_{nullptr, &std::free};
};

}  // namespace offblas
