#pragma once

#include <random>

#include "offload/worker/kernel_set.hpp"

namespace offblas {

// Qualification is the self-test of a freshly built OpenCL program: its kernels run on small
// problems with known answers before any client may use them. These tests are what allows a kernel
// variant to rely on hardware behaviour that OpenCL does not promise.

// Thrown when a kernel computes a wrong result in its self-test.
struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A newly built program under test, with the queue, device buffers and random numbers for its
// tests.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct Candidate {
  KernelSet& kernels;
  const command::Prepare& variant;
  const cl::Context& context;
  const cl::CommandQueue& queue;
  PoolBuffers pools{};
  std::minstd_rand random{};

  Enqueued launch(const KernelCommand auto& command, bool may_cooperate = true) {
    return kernels.launch(command, pools, queue, may_cooperate);
  }

  // Replaces the buffer of `pool` by a new one of this size.
  const cl::Buffer& allocate(Pool pool, Index bytes) {
    return pools[index_of(pool)] = cl::Buffer(context, CL_MEM_READ_WRITE, bytes);
  }

  // Replaces the buffer of `pool` by a new one that holds a copy of `data`.
  void upload(Pool pool, const std::byte* data, Index bytes) {
    queue.enqueueWriteBuffer(allocate(pool, bytes), CL_TRUE, 0, bytes, data);
  }

  // Waits for the launched commands, and reads the start of the result buffer.
  void download_result(std::span<std::byte> to) const {
    queue.enqueueReadBuffer(pools[index_of(Pool::result)], CL_TRUE, 0, to.size(), to.data());
  }
};

// Describes a column-major device matrix that starts `offset` elements into the result buffer.
inline DeviceMatrix result_matrix(Precision precision, Index offset, Index rows, Index cols) {
  return dense_by_columns({Pool::result, offset * element_bytes(precision)}, precision, rows, cols);
}

// Returns the view of a device matrix within `memory`, which is the host's copy of its buffer.
inline MatrixView host_view(const DeviceMatrix& matrix, const std::vector<std::byte>& memory) {
  return col_major(matrix.precision, &memory[matrix.extent().offset], matrix.rows, matrix.cols,
                   matrix.rows);
}

// Throws WrongAnswer, with a message that names the kernel, unless `is_right`.
inline void expect_right(bool is_right, const std::string& kernel) {
  if (!is_right) throw WrongAnswer("its " + kernel + " gave a wrong answer in qualification");
}

// Tests the pack, multiply and triangle kernels on matrices of small integers, with sizes just
// below and just above a tile. Throws WrongAnswer unless every result is exact. Returns
// whether the multiply flushes subnormal numbers to zero, as OpenCL allows in single precision.
bool qualify_multiply(Candidate& candidate);

// Tests that the int8 emulation of fp64 gives exact results, and that it declines data whose range
// is too wide. `native` is the multiply program, whose kernels pack the operands.
void qualify_emulation(const Candidate& candidate, KernelSet native);

// Tests the LU, Cholesky and QR panel kernels, in their plain and their cooperative forms. The LU
// and QR panels have more rows than one work-group has work-items.
void qualify_factorisations(Candidate& candidate);

// Tests the kernels that reduce the first columns of a matrix to tridiagonal and to bidiagonal
// form, on a matrix of several tiles.
void qualify_reductions(Candidate& candidate);

// These test the kernels of the nonsymmetric eigenproblem: a panel of the Hessenberg reduction, and
// a sweep of the QR iteration. Each must give a Hessenberg matrix that is similar to its input.
void qualify_hessenberg_reduction(Candidate& candidate);
void qualify_sweep(Candidate& candidate);

// Tests the thin product and the thin solve on small integers, with a matrix of several tiles that
// lies by columns and by rows. Throws WrongAnswer unless every result is exact.
void qualify_resident(Candidate& candidate);

// Tests the panels of sytrf and of the pivoted Cholesky factorisation, on a matrix of several
// work-groups whose pivots and factors are known exactly.
void qualify_pivoting(Candidate& candidate);

}  // namespace offblas
