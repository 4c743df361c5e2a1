#include "kernels/source.hpp"

namespace offblas {
namespace {

constexpr const char* kNumbers =
#include "numbers.cl.inc"
    ;

constexpr const char* kPortableMultiply =
#include "multiply_portable.cl.inc"
    ;

// Each multiply defines the order of its panels, which packing then follows.
std::string multiply_source(const KernelParameters& kernel) {
  if (kernel.form == KernelForm::portable) return kPortableMultiply;
  const std::string shared =
#include "matrix_unit.cl.inc"
#include "stage_ring.cl.inc"
      ;
  if (kernel.pieces > 1) {
    return shared +
#include "multiply_pieces.cl.inc"
        ;
  }
  return shared +
#include "multiply_matrix_unit.cl.inc"
      ;
}

}  // namespace

std::string cell_source() {
  return std::string(kNumbers) +
#include "cells.cl.inc"
      ;
}

std::string program_source(const KernelParameters& kernel) {
  return cell_source() +
#include "common.cl.inc"
         +multiply_source(kernel) +
#include "combine.cl.inc"
#include "gather.cl.inc"
#include "pack.cl.inc"
#include "triangle.cl.inc"
      ;
}

std::string panel_program_source() {
  std::string source = kNumbers;
  source +=
#include "columns.cl.inc"
      ;
  return source +
#include "cholesky.cl.inc"
#include "lu.cl.inc"
#include "lu_team.cl.inc"
#include "qr.cl.inc"
      ;
}

}  // namespace offblas
