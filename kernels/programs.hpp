#pragma once

#include <array>
#include <bitset>
#include <cstdint>

namespace offblas {

// The kernels of one precision are built as several OpenCL programs, so that a call waits only for
// the compilation of those that it needs.
enum class ProgramId : std::uint8_t {
  multiply,        // Packing, the multiply and the triangle kernels. Every call needs this program.
  emulation,       // Double precision on int8 units. A plan chooses it, and not a routine.
  factorisations,  // The panels of LU, Cholesky and QR, and what every LAPACK routine needs.
  reductions,      // The panels of the reductions to tridiagonal and bidiagonal form.
};

struct ProgramInfo {
  ProgramId id;
  const char* description;
  const char* folder_suffix;   // Follows the precision's letter in the name of its cache folder.
  double relative_build_time;  // In multiples of the multiply's.
};

inline constexpr std::array kPrograms{
    ProgramInfo{ProgramId::multiply, "products", "", 1},
    ProgramInfo{ProgramId::emulation, "emulation", "-emulation", 1},
    ProgramInfo{ProgramId::factorisations, "factorisations", "-lapack", 2},
    ProgramInfo{ProgramId::reductions, "eigenvalues and the SVD", "-reductions", 1},
};

constexpr std::size_t index_of(ProgramId program) { return static_cast<std::size_t>(program); }

// Whether a program consists of LAPACK's kernels, which compute in the device's own arithmetic.
constexpr bool is_for_lapack(ProgramId program) { return program > ProgramId::emulation; }

// A set of programs, with one bit for each at its `index_of`.
using ProgramSet = std::bitset<kPrograms.size()>;

template <class... Ids>
constexpr ProgramSet program_set(Ids... programs) {
  return {((1U << index_of(programs)) | ...)};
}

}  // namespace offblas
