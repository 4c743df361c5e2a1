#pragma once

#include <array>
#include <bitset>
#include <cstdint>

namespace offblas {

// The kernels of one precision are built as several OpenCL programs, so that a call waits only for
// the compilation of those that it needs.
enum class ProgramId : std::uint8_t {
  // Packing, the multiply and the triangle kernels. Every offloaded call needs this program.
  multiply,
  // Double-precision products on int8 units. No routine asks for this program: a call needs it only
  // if its plan chooses emulation.
  emulation,
  // The panels of LU, Cholesky and QR, and the copies and checks that every LAPACK routine needs.
  factorisations,
  // The panels of the reductions to tridiagonal, bidiagonal and Hessenberg form, for eigenvalues
  // and the SVD.
  reductions,

  // Products and solves with a few vectors, which read a resident matrix as it lies.
  resident,
  // The panels that choose their pivots on the diagonal: those of sytrf, and those that order the
  // columns for geqp3.
  pivoting,
  // The sweeps of the QR iteration, which takes a Hessenberg matrix to its Schur form.
  schur,
};

// What the host needs to know about one OpenCL program in order to name it, cache it and predict
// its build time.
struct ProgramInfo {
  ProgramId id;
  // What the program is for, in words for the user.
  const char* description;
  // The program's folder in the kernel cache is named by the precision's letter and this suffix, as
  // in "d-lapack".
  const char* folder_suffix;
  // The time to compile this program, as a multiple of the time to compile the multiply's program.
  double relative_build_time;
};

// All programs, in the order of ProgramId. Each row has the id, the description, the suffix of the
// cache folder, and the relative build time.
inline constexpr std::array kPrograms{
    ProgramInfo{ProgramId::multiply, "products", "", 1},
    ProgramInfo{ProgramId::emulation, "emulation", "-emulation", 1},
    ProgramInfo{ProgramId::factorisations, "factorisations", "-lapack", 2},
    ProgramInfo{ProgramId::reductions, "eigenvalues and the SVD", "-reductions", 1},
    ProgramInfo{ProgramId::resident, "resident matrices", "-resident", 1},
    ProgramInfo{ProgramId::pivoting, "indefinite systems and pivoted QR", "-pivoting", 1},
    ProgramInfo{ProgramId::schur, "Schur forms", "-schur", 1},
};

constexpr std::size_t index_of(ProgramId program) { return static_cast<std::size_t>(program); }

// Whether a program is assembled from the files that its commands name, behind the prelude
// lapack/common.cl. Such kernels always compute in the device's native floating-point arithmetic,
// and are never emulated.
constexpr bool is_made_of_commands(ProgramId program) { return program > ProgramId::emulation; }

// A set of OpenCL programs. Bit index_of(program) is set for each member.
using ProgramSet = std::bitset<kPrograms.size()>;

// Returns the set that holds exactly the given ProgramIds.
template <class... Ids>
constexpr ProgramSet program_set(Ids... programs) {
  return {((1U << index_of(programs)) | ...)};
}

}  // namespace offblas
