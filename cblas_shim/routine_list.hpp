#pragma once

#include <array>
#include <cstdint>

#include "offload/report/ledger.hpp"

// The lists of all routines that offblas exports, as X-macros. The *exports.cpp files expand each
// entry into every spelling of its name (CBLAS, Fortran, 64-bit integer and so on).

// clang-format off
// These apply X to a routine in the real (s, d), the complex (c, z) or all four precisions.
#define IN_SD(X, name, ...) X(s##name, f32, __VA_ARGS__) X(d##name, f64, __VA_ARGS__)
#define IN_CZ(X, name, ...) X(c##name, c64, __VA_ARGS__) X(z##name, c128, __VA_ARGS__)
#define IN_SDCZ(X, name, ...) IN_SD(X, name, __VA_ARGS__) IN_CZ(X, name, __VA_ARGS__)

// The BLAS routines that can run on the GPU. Each entry gives the name, the kind of signature (see
// exports.cpp), the number of leading flag arguments such as trans and uplo, the number of size
// arguments after those (see short_cut.hpp), and the function that decodes the arguments.
#define OFFBLAS_ROUTINES(X)                                                                       \
  IN_SDCZ(X, gemm, LEVEL3, 2, 3, decode_gemm)                                                     \
  IN_SDCZ(X, symm, LEVEL3, 2, 2, decode_symm<Structure::symmetric>)                               \
  IN_CZ(X, hemm, LEVEL3, 2, 2, decode_symm<Structure::hermitian>)                                 \
  IN_SDCZ(X, syrk, LEVEL3, 2, 2, decode_syrk)                                                     \
  IN_CZ(X, herk, LEVEL3, 2, 2, decode_herk)                                                       \
  IN_SDCZ(X, syr2k, LEVEL3, 2, 2, decode_syr2k)                                                   \
  IN_CZ(X, her2k, LEVEL3, 2, 2, decode_her2k)                                                     \
  IN_SDCZ(X, trmm, LEVEL3, 4, 2, decode_trmm<Operation::triangular_multiply>)                     \
  IN_SDCZ(X, trsm, LEVEL3, 4, 2, decode_trmm<Operation::triangular_solve>)                        \
  IN_SDCZ(X, gemmt, LEVEL3, 3, 2, decode_gemmt)                                                   \
  IN_SDCZ(X, gemmtr, LEVEL3, 3, 2, decode_gemmt)                                                  \
  IN_CZ(X, gemm3m, LEVEL3, 2, 3, decode_gemm)                                                     \
  IN_SDCZ(X, gemm_batch, LEVEL3, 0, 0, decode_gemm_batch)                                         \
  IN_SDCZ(X, gemm_batch_strided, LEVEL3, 0, 0, decode_gemm_batch_strided)                         \
  IN_SDCZ(X, gemv, MATRIX, 1, 2, decode_gemv)                                                     \
  IN_SD(X, ger, MATRIX, 0, 2, decode_ger<Op::transpose>)                                          \
  IN_CZ(X, geru, MATRIX, 0, 2, decode_ger<Op::transpose>)                                         \
  IN_CZ(X, gerc, MATRIX, 0, 2, decode_ger<Op::conjugate_transpose>)                               \
  IN_SD(X, symv, MATRIX, 1, 1, decode_symv)                                                       \
  IN_CZ(X, hemv, MATRIX, 1, 1, decode_symv)                                                       \
  IN_SD(X, syr, MATRIX, 1, 1, decode_syr)                                                         \
  IN_CZ(X, her, MATRIX, 1, 1, decode_syr)                                                         \
  IN_SD(X, syr2, MATRIX, 1, 1, decode_syr2)                                                       \
  IN_CZ(X, her2, MATRIX, 1, 1, decode_syr2)                                                       \
  IN_SDCZ(X, trmv, MATRIX, 3, 1, decode_trmv<Operation::triangular_multiply>)                     \
  IN_SDCZ(X, trsv, MATRIX, 3, 1, decode_trmv<Operation::triangular_solve>)

// Level 1 routines that jump straight to the host BLAS. If no host library has one, offblas
// computes it on the CPU itself. Each entry gives the name, the kind of signature and the decoder.
#define OFFBLAS_SUPPLIED(X)                                                                       \
  IN_SDCZ(X, axpy, VECTOR, decode_axpy)                                                           \
  IN_SD(X, dot, REAL_DOT, decode_dot<Op::transpose>)                                              \
  IN_CZ(X, dotu, COMPLEX_DOT, decode_dot<Op::transpose>)                                          \
  IN_CZ(X, dotc, COMPLEX_DOT, decode_dot<Op::conjugate_transpose>)

// The LAPACK routines that can run on the GPU. Each entry gives the name, the number of leading
// flag arguments, the number of size arguments after those, and the algorithm's struct in
// routines/.
#define OFFBLAS_LAPACK(X)                                                                         \
  IN_SDCZ(X, getrf, 0, 2, Getrf)                                                                  \
  IN_SDCZ(X, getrs, 1, 2, Getrs)                                                                  \
  IN_SDCZ(X, gesv, 0, 2, Gesv)                                                                    \
  IN_SDCZ(X, getri, 0, 1, Getri)                                                                  \
  IN_SDCZ(X, potrf, 1, 1, Potrf)                                                                  \
  IN_SDCZ(X, potrs, 1, 2, Potrs)                                                                  \
  IN_SDCZ(X, posv, 1, 2, Posv)                                                                    \
  IN_SDCZ(X, trtri, 2, 1, Trtri)                                                                  \
  IN_SDCZ(X, trtrs, 3, 2, Trtrs)                                                                  \
  IN_SDCZ(X, lauum, 1, 1, Lauum)                                                                  \
  IN_SDCZ(X, potri, 1, 1, Potri)                                                                  \
  IN_SDCZ(X, geqrf, 0, 2, Geqrf)                                                                  \
  IN_SDCZ(X, gelqf, 0, 2, Gelqf)                                                                  \
  IN_SD(X, orgqr, 0, 3, Orgqr) IN_CZ(X, ungqr, 0, 3, Orgqr)                                       \
  IN_SD(X, orglq, 0, 3, Orglq) IN_CZ(X, unglq, 0, 3, Orglq)                                       \
  IN_SD(X, ormqr, 2, 3, Ormqr) IN_CZ(X, unmqr, 2, 3, Ormqr)                                       \
  IN_SD(X, ormlq, 2, 3, Ormlq) IN_CZ(X, unmlq, 2, 3, Ormlq)                                       \
  IN_SDCZ(X, gels, 1, 3, Gels)                                                                    \
  IN_SDCZ(X, geqrt, 0, 2, Geqrt)                                                                  \
  IN_SDCZ(X, gemqrt, 2, 3, Gemqrt)                                                                \
  IN_SD(X, geqp3, 0, 2, Driver<decode_geqp3>)                                                     \
  IN_CZ(X, geqp3, 0, 2, Driver<decode_complex_geqp3>)                                             \
  IN_SD(X, gelsy, 0, 3, Driver<decode_gelsy>)                                                     \
  IN_CZ(X, gelsy, 0, 3, Driver<decode_complex_gelsy>)                                             \
  IN_SDCZ(X, sytrf, 1, 1, Sytrf) IN_CZ(X, hetrf, 1, 1, Hetrf)                                     \
  IN_SDCZ(X, sytrs, 1, 2, Sytrs) IN_CZ(X, hetrs, 1, 2, Hetrs)                                     \
  IN_SDCZ(X, sysv, 1, 2, Sysv) IN_CZ(X, hesv, 1, 2, Hesv)                                         \
  IN_SDCZ(X, sytri, 1, 1, Sytri) IN_CZ(X, hetri, 1, 1, Hetri)                                     \
  IN_SDCZ(X, gecon, 1, 1, Driver<decode_gecon>)                                                   \
  IN_SDCZ(X, pocon, 1, 1, Driver<decode_pocon>)                                                   \
  IN_SDCZ(X, trcon, 3, 1, Driver<decode_trcon>)                                                   \
  IN_SD(X, sycon, 1, 1, Driver<decode_sycon>)                                                     \
  IN_CZ(X, sycon, 1, 1, Driver<decode_complex_sycon>)                                             \
  IN_CZ(X, hecon, 1, 1, Driver<decode_hecon>)                                                     \
  IN_SD(X, sytrd, 1, 1, Sytrd) IN_CZ(X, hetrd, 1, 1, Sytrd)                                       \
  IN_SD(X, ormtr, 3, 2, Ormtr) IN_CZ(X, unmtr, 3, 2, Ormtr)                                       \
  IN_SD(X, syev, 2, 1, Driver<decode_syev>)                                                       \
  IN_CZ(X, heev, 2, 1, Driver<decode_heev>)                                                       \
  IN_SD(X, syevd, 2, 1, Driver<decode_syevd>)                                                     \
  IN_CZ(X, heevd, 2, 1, Driver<decode_heevd>)                                                     \
  IN_SD(X, syevx, 3, 1, Driver<decode_syevx>)                                                     \
  IN_CZ(X, heevx, 3, 1, Driver<decode_heevx>)                                                     \
  IN_SD(X, syevr, 3, 1, Driver<decode_syevr>)                                                     \
  IN_CZ(X, heevr, 3, 1, Driver<decode_heevr>)                                                     \
  IN_SD(X, sygv, 3, 1, Driver<decode_sygv>)                                                       \
  IN_CZ(X, hegv, 3, 1, Driver<decode_hegv>)                                                       \
  IN_SD(X, sygvd, 3, 1, Driver<decode_sygvd>)                                                     \
  IN_CZ(X, hegvd, 3, 1, Driver<decode_hegvd>)                                                     \
  IN_SD(X, sygvx, 4, 1, Driver<decode_sygvx>)                                                     \
  IN_CZ(X, hegvx, 4, 1, Driver<decode_hegvx>)                                                     \
  IN_SDCZ(X, gehrd, 0, 1, Gehrd)                                                                  \
  IN_SD(X, orghr, 0, 1, Orghr) IN_CZ(X, unghr, 0, 1, Orghr)                                       \
  IN_SDCZ(X, trsyl, 3, 2, Driver<decode_trsyl>)                                                   \
  IN_SD(X, hseqr, 2, 1, Driver<decode_hseqr>)                                                     \
  IN_CZ(X, hseqr, 2, 1, Driver<decode_complex_hseqr>)                                             \
  IN_SD(X, trevc, 3, 1, Driver<decode_trevc>)                                                     \
  IN_CZ(X, trevc, 3, 1, Driver<decode_complex_trevc>)                                             \
  IN_SD(X, trevc3, 3, 1, Driver<decode_trevc3>)                                                   \
  IN_CZ(X, trevc3, 3, 1, Driver<decode_complex_trevc3>)                                           \
  IN_SD(X, trsyl3, 3, 2, Driver<decode_trsyl3>)                                                   \
  IN_CZ(X, trsyl3, 3, 2, Driver<decode_complex_trsyl3>)                                           \
  IN_SD(X, geev, 2, 1, Driver<decode_geev>)                                                       \
  IN_CZ(X, geev, 2, 1, Driver<decode_complex_geev>)                                               \
  IN_SD(X, geevx, 4, 1, Driver<decode_geevx>)                                                     \
  IN_CZ(X, geevx, 4, 1, Driver<decode_complex_geevx>)                                             \
  IN_SD(X, gees, 3, 1, Driver<decode_gees>)                                                       \
  IN_CZ(X, gees, 3, 1, Driver<decode_complex_gees>)                                               \
  IN_SD(X, geesx, 4, 1, Driver<decode_geesx>)                                                     \
  IN_CZ(X, geesx, 4, 1, Driver<decode_complex_geesx>)                                             \
  IN_SDCZ(X, gebrd, 0, 2, Gebrd)                                                                  \
  IN_SD(X, ormbr, 3, 3, Ormbr) IN_CZ(X, unmbr, 3, 3, Ormbr)                                       \
  IN_SD(X, gesdd, 1, 2, Driver<decode_gesdd>)                                                     \
  IN_CZ(X, gesdd, 1, 2, Driver<decode_complex_gesdd>)                                             \
  IN_SD(X, gesvd, 2, 2, Driver<decode_gesvd>)                                                     \
  IN_CZ(X, gesvd, 2, 2, Driver<decode_complex_gesvd>)                                             \
  IN_SD(X, gelsd, 0, 3, Driver<decode_gelsd>)                                                     \
  IN_CZ(X, gelsd, 0, 3, Driver<decode_complex_gelsd>)

// R's LINPACK routines, which exist in double precision and under one name only. After the name come:
// the zero-based position of the first size argument, the number of sizes in a row from there, whether
// the last argument is `info`, and the algorithm's struct in routines/linpack/.
#define OFFBLAS_LINPACK(X)                                                                        \
  X(dqrdc2, 2, 2, false, Dqrdc2)                                                                  \
  X(dqrls, 1, 2, false, Dqrls)                                                                    \
  X(dqrqty, 1, 2, false, DqrslFor<Dqrsl::Result::effects>)                                        \
  X(dqrqy, 1, 2, false, DqrslFor<Dqrsl::Result::product_with_q>)                                  \
  X(dqrcf, 1, 2, true, DqrslFor<Dqrsl::Result::coefficients>)                                     \
  X(dqrrsd, 1, 2, false, DqrslFor<Dqrsl::Result::residuals>)                                      \
  X(dqrxb, 1, 2, false, DqrslFor<Dqrsl::Result::fitted_values>)                                   \
  X(dpofa, 2, 1, true, Dpofa)                                                                     \
  X(dtrsl, 2, 1, true, Dtrsl)

// Expensive LAPACK routines that always run on the host, and are intercepted only so that the
// report shows their time. After the name come: the zero-based position of the first size argument,
// the number of sizes, the position of `lwork` (0 if none), and the largest number of arguments,
// including Fortran's hidden string lengths.
#define OFFBLAS_TIMED(X)                                                                          \
  IN_SD(X, ggev, 2, 1, 15, 19)                                                                    \
  IN_CZ(X, ggev, 2, 1, 14, 19) IN_SD(X, ggev3, 2, 1, 15, 19) IN_CZ(X, ggev3, 2, 1, 14, 19)        \
  IN_SD(X, ggevx, 4, 1, 25, 33) IN_CZ(X, ggevx, 4, 1, 24, 33) IN_SD(X, gges, 4, 1, 18, 24)        \
  IN_CZ(X, gges, 4, 1, 17, 24) IN_SD(X, gges3, 4, 1, 18, 24) IN_CZ(X, gges3, 4, 1, 17, 24)        \
  IN_SD(X, trsen, 3, 1, 14, 20)                                                                   \
  IN_CZ(X, trsen, 3, 1, 13, 20) IN_SD(X, tgsen, 4, 1, 21, 25) IN_CZ(X, tgsen, 4, 1, 20, 25)       \
  IN_SDCZ(X, gghrd, 2, 1, 0, 16) IN_SD(X, hgeqz, 3, 1, 18, 23) IN_CZ(X, hgeqz, 3, 1, 17, 23)      \
  IN_SDCZ(X, sytrf_rook, 1, 1, 6, 9) IN_CZ(X, hetrf_rook, 1, 1, 6, 9)                             \
  IN_SDCZ(X, sysvx, 2, 2, 17, 22) IN_CZ(X, hesvx, 2, 2, 17, 22) IN_SDCZ(X, gesvx, 2, 2, 0, 25)    \
  IN_SDCZ(X, posvx, 2, 2, 0, 23) IN_SDCZ(X, gelss, 0, 3, 11, 14) IN_SDCZ(X, gerqf, 0, 2, 6, 8)    \
  IN_SD(X, orgrq, 0, 3, 7, 9) IN_CZ(X, ungrq, 0, 3, 7, 9) IN_SDCZ(X, gglse, 0, 3, 11, 13)         \
  IN_SDCZ(X, ggglm, 0, 3, 11, 13) IN_SDCZ(X, ggsvd3, 3, 3, 21, 28)                                \
  IN_SDCZ(X, gejsv, 6, 2, 16, 27) IN_SDCZ(X, gesvdx, 3, 2, 18, 25)                                \
  IN_SDCZ(X, pstrf, 1, 1, 0, 10) IN_SDCZ(X, gbsv, 0, 4, 0, 10) IN_SDCZ(X, gbtrf, 0, 2, 0, 8)      \
  IN_SDCZ(X, pbsv, 1, 3, 0, 10) IN_SDCZ(X, pbtrf, 1, 1, 0, 7) IN_SD(X, sbevd, 2, 1, 10, 16)       \
  IN_CZ(X, hbevd, 2, 1, 10, 18) IN_SDCZ(X, stemr, 2, 1, 17, 23) IN_SD(X, stevd, 1, 1, 7, 12)

// The ?copy routines, whose long strided calls may be shared among several CPU threads.
#define OFFBLAS_COPIES(X) IN_SDCZ(X, copy, _)

// The other level 1 routines that take vectors.
#define OFFBLAS_LEVEL1(X)                                                                         \
  IN_SDCZ(X, scal, _) IN_SDCZ(X, swap, _) IN_SDCZ(X, axpby, _)                                    \
  IN_SD(X, asum, _) IN_SD(X, nrm2, _) IN_SD(X, rot, _) IN_SD(X, rotm, _)                          \
  X(scasum, _) X(dzasum, _) X(scnrm2, _) X(dznrm2, _) X(csrot, _) X(zdrot, _)                     \
  X(csscal, _) X(zdscal, _) X(dsdot, _) X(sdsdot, _)                                              \
  X(isamax, _) X(icamax, _) X(izamax, _)

// The level 2 routines for banded and packed matrices.
#define OFFBLAS_BANDED(X)                                                                         \
  IN_SDCZ(X, gbmv, _) IN_SDCZ(X, tbmv, _) IN_SDCZ(X, tbsv, _) IN_SDCZ(X, tpmv, _) IN_SDCZ(X, tpsv, _)\
  IN_SD(X, sbmv, _) IN_SD(X, spmv, _) IN_SD(X, spr, _) IN_SD(X, spr2, _)                          \
  IN_CZ(X, hbmv, _) IN_CZ(X, hpmv, _) IN_CZ(X, hpr, _) IN_CZ(X, hpr2, _)

// The BLAS routines that always go to the host BLAS. idamax must get there by a plain jump, and so
// is never counted: abi_probe.cpp relies on the only calls of it from within offblas being its own.
#define OFFBLAS_FORWARDED(X)                                                                      \
  OFFBLAS_LEVEL1(X) OFFBLAS_BANDED(X) IN_SDCZ(X, rotg, _) IN_SD(X, rotmg, _) X(idamax, _)

// The routines that are counted on their way to the host BLAS: see vector_calls.hpp.
#define OFFBLAS_VECTOR_ROUTINES(X) OFFBLAS_SUPPLIED(X) OFFBLAS_LEVEL1(X) OFFBLAS_BANDED(X)

// Every routine that can appear in the report. The vector routines come first.
#define OFFBLAS_COUNTED(X)                                                                        \
  OFFBLAS_VECTOR_ROUTINES(X)                                                                      \
  OFFBLAS_ROUTINES(X) OFFBLAS_LAPACK(X) OFFBLAS_LINPACK(X) OFFBLAS_TIMED(X)
// clang-format on

namespace offblas {

// Numbers the routines that can appear in the report, with one enumerator for each, such as dgemm.
#define OFFBLAS_ENUMERATOR(name, ...) name,
enum class RoutineIndex : std::uint16_t { OFFBLAS_COUNTED(OFFBLAS_ENUMERATOR) };

// The lower-case name of each routine that can appear in the report, in the order of the enum.
#define OFFBLAS_NAME(name, ...) #name,
inline constexpr auto kRoutineNames = std::to_array({OFFBLAS_COUNTED(OFFBLAS_NAME)});
static_assert(kRoutineNames.size() <= RoutineId::kLimit);
inline constexpr std::size_t kVectorRoutines =
    std::array{OFFBLAS_VECTOR_ROUTINES(OFFBLAS_NAME)}.size();

constexpr RoutineId id_of(RoutineIndex routine) {
  const auto index = static_cast<std::size_t>(routine);
  return {index, kRoutineNames[index], /*is_vector_routine=*/index < kVectorRoutines};
}

}  // namespace offblas
