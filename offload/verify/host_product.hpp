#pragma once

#include "offload/protocol/steps.hpp"
#include "offload/verify/operand_sums.hpp"

namespace offblas {

// A matrix times random probe vectors, which the copy threads take as they upload it. It is what
// the host knows for certain of a routine whose matrices stay on the device.
class HostProduct {
 public:
  // Without a matrix, that is the identity.
  HostProduct(Precision precision, Index cols);
  explicit HostProduct(const MatrixView& matrix);

  // As the device's gemv takes them.
  const MatrixView& probes() const { return probes_; }

  // For the upload of a block of the matrix.
  Taps taps(const Block& block);

  // Once all has been uploaded.
  Scalar at(Index row, Index vector) const;

 private:
  std::array<std::shared_ptr<Probe>, command::kProbeVectors> vectors_;
  std::vector<std::shared_ptr<OperandSums>> sums_;
  std::vector<std::byte> storage_;
  MatrixView probes_;
};

}  // namespace offblas
