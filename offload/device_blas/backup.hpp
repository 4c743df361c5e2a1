#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// A copy of the stored elements of one of the caller's matrices.
class Backup {
 public:
  // The stream's threads make it. Throws std::bad_alloc.
  Backup(const MatrixView& matrix, Stream& stream);

  // None in a dry run.
  static std::shared_ptr<Backup> of(const MatrixView& matrix, Stream& stream) {
    return stream.decide_on_host(std::shared_ptr<Backup>(),
                                 [&] { return std::make_shared<Backup>(matrix, stream); });
  }

  void restore() const;

 private:
  std::byte* start_of(Index line) const;

  MatrixView lines_;
  std::vector<std::size_t> offsets_{0};  // Of each line in the copy, and of its end.
  std::unique_ptr<std::byte, decltype(&std::free)> copy_{nullptr, &std::free};
};

}  // namespace offblas
