#pragma once

#include "offload/worker/kernel_set.hpp"

namespace offblas {

// Qualification runs a freshly built program on small problems with known answers, before any
// client may use it. A variant may rely on more than OpenCL promises only because of these tests.

struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A program under test, and where to run it.
struct Candidate {
  KernelSet& kernels;
  const command::Prepare& variant;
  const cl::Context& context;
  const cl::CommandQueue& queue;

  // Throws WrongAnswer, which names the kernel, unless `is_right`.
  static void expect(bool is_right, const std::string& kernel) {
    if (!is_right) throw WrongAnswer("its " + kernel + " gave a wrong answer in qualification");
  }
};

struct Arithmetic {
  bool flushes_subnormals = false;  // OpenCL allows that in single precision.
};

// Multiplies small whole numbers, on both sides of a tile's edges and through every stage. Each
// result must be exact.
Arithmetic qualify_multiply(const Candidate& candidate);

// The emulation must be exact too, and its guard must decline where it should. `native` packs the
// operands.
void qualify_emulation(const Candidate& candidate, KernelSet native);

// Factorises a panel of several leaves, with more rows than work-items, by LU, Cholesky and QR, and
// again by the cooperative kernels.
void qualify_factorisations(const Candidate& candidate);

// Reduces the first columns of a matrix of several tiles to tridiagonal and to bidiagonal form.
void qualify_reductions(const Candidate& candidate);

}  // namespace offblas
