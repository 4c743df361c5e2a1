#pragma once

#include <array>
#include <cstdint>

#include "problem/precision.hpp"

// Every routine that has a device path: its name, its family in families.hpp, and its precision.
// clang-format off
#define OFFBLAS_ROUTINES(X) \
  X(sgemm, GEMM, f32) X(dgemm, GEMM, f64) X(cgemm, GEMM, c64) X(zgemm, GEMM, c128)
// clang-format on

namespace offblas {

#define OFFBLAS_ENUMERATOR(name, family, precision) name,
enum class Routine : std::uint8_t { OFFBLAS_ROUTINES(OFFBLAS_ENUMERATOR) };

#define OFFBLAS_NAME(name, family, precision) #name,
inline constexpr std::array kRoutineNames{OFFBLAS_ROUTINES(OFFBLAS_NAME)};

constexpr std::size_t index_of(Routine routine) { return static_cast<std::size_t>(routine); }
constexpr const char* name_of(Routine routine) { return kRoutineNames[index_of(routine)]; }

}  // namespace offblas
