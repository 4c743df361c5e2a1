#include "kernels/source.hpp"

namespace offblas {
namespace {

constexpr const char* kNumbers =
#include "numbers.cl.inc"
    ;

}  // namespace

std::string program_source(KernelForm form) {
  std::string source = kNumbers;
  source +=
#include "common.cl.inc"
      ;
  // Each multiply defines the order of its panels, which packing then follows.
  if (form == KernelForm::portable) {
    source +=
#include "multiply_portable.cl.inc"
        ;
  } else {
    source +=
#include "multiply_matrix_unit.cl.inc"
        ;
  }
  return source +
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
