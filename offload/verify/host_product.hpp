#pragma once

#include "offload/verify/future.hpp"
#include "offload/verify/operand_sums.hpp"

namespace offblas {

// The product of an input matrix with random probe vectors, which the host's copy threads compute
// while they upload the matrix. A LAPACK routine's matrices stay on the device, so this product is
// the check's reference that no device fault can have touched.
class HostProduct {
 public:
  // The product for an identity matrix of order `cols`, which equals the probe vectors themselves.
  HostProduct(Precision precision, Index cols);
  explicit HostProduct(const MatrixView& matrix);

  // The probe vectors as the device's probe product kernel takes them: one in each column, followed
  // by a column of ones from which the kernel derives the sizes of the terms.
  const MatrixView& probes() const { return probes_; }

  // Returns the taps (hooks that sum data as it is copied) to attach to the upload of one block of
  // the matrix.
  Taps taps(const Block& block);

  // One element of the matrix's product with the probe vector numbered `vector`. Valid once the
  // whole matrix has been uploaded.
  Scalar at(Index row, Index vector) const;

 private:
  std::array<std::shared_ptr<Probe>, command::kProbeVectors> vectors_;

  // The matrix's product with each probe vector. Empty for the identity matrix.
  std::vector<std::shared_ptr<OperandSums>> sums_;
  HostMatrix probes_;
};

}  // namespace offblas
