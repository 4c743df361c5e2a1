/* The C interface to the BLAS, as liboffblas.so exports it. Link with -loffblas.
 *
 * Each family is declared once for all its precisions. In the macros, p is the precision's letter,
 * S a scalar as it is passed, T an array's element and R the real type. Complex scalars and arrays
 * are passed as void pointers to pairs of reals.
 */
#ifndef OFFBLAS_CBLAS_H
#define OFFBLAS_CBLAS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
/* NOLINTBEGIN(modernize-use-using) */
typedef enum CBLAS_LAYOUT { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE {
  CblasNoTrans = 111, CblasTrans = 112, CblasConjTrans = 113
} CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower = 122 } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit = 132 } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight = 142 } CBLAS_SIDE;
/* NOLINTEND(modernize-use-using) */
#define CBLAS_ORDER CBLAS_LAYOUT
#define CBLAS_INDEX size_t
#define CBLAS_INT int

/* Declares the routines that exist in all four precisions. */
#define OFFBLAS_ANY(p, S, T)                                                                       \
  void cblas_##p##swap(int n, T* x, int incx, T* y, int incy);                                     \
  void cblas_##p##copy(int n, const T* x, int incx, T* y, int incy);                               \
  void cblas_##p##scal(int n, S alpha, T* x, int incx);                                            \
  void cblas_##p##axpy(int n, S alpha, const T* x, int incx, T* y, int incy);                      \
  void cblas_##p##axpby(int n, S alpha, const T* x, int incx, S beta, T* y, int incy);             \
  CBLAS_INDEX cblas_i##p##amax(int n, const T* x, int incx);                                       \
                                                                                                   \
  void cblas_##p##gemv(CBLAS_LAYOUT, CBLAS_TRANSPOSE, int m, int n, S alpha, const T* a, int lda,  \
                       const T* x, int incx, S beta, T* y, int incy);                              \
  void cblas_##p##gbmv(CBLAS_LAYOUT, CBLAS_TRANSPOSE, int m, int n, int kl, int ku, S alpha,       \
                       const T* a, int lda, const T* x, int incx, S beta, T* y, int incy);         \
  OFFBLAS_TRIANGULAR(p, m, S, T)                                                                   \
  OFFBLAS_TRIANGULAR(p, s, S, T)                                                                   \
                                                                                                   \
  OFFBLAS_GEMM(p##gemm, S, T)                                                                      \
  OFFBLAS_GEMMT(p##gemmt, S, T)                                                                    \
  OFFBLAS_GEMMT(p##gemmtr, S, T)                                                                   \
  OFFBLAS_SYMMETRIC_3(p, sy, S, S, T)                                                              \
  void cblas_##p##gemm_batch(CBLAS_LAYOUT, const CBLAS_TRANSPOSE* op_a,                            \
                             const CBLAS_TRANSPOSE* op_b, const int* m, const int* n,              \
                             const int* k, const T* alpha, const T** a, const int* lda,            \
                             const T** b, const int* ldb, const T* beta, T** c, const int* ldc,    \
                             int group_count, const int* group_size);                              \
  void cblas_##p##gemm_batch_strided(CBLAS_LAYOUT, CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b,     \
                                     int m, int n, int k, S alpha, const T* a, int lda,            \
                                     int stride_a, const T* b, int ldb, int stride_b, S beta,      \
                                     T* c, int ldc, int stride_c, int count);

#define OFFBLAS_GEMM(name, S, T)                                                                   \
  void cblas_##name(CBLAS_LAYOUT, CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, int m, int n, int k, \
                    S alpha, const T* a, int lda, const T* b, int ldb, S beta, T* c, int ldc);

#define OFFBLAS_GEMMT(name, S, T)                                                                  \
  void cblas_##name(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, int n,   \
                    int k, S alpha, const T* a, int lda, const T* b, int ldb, S beta, T* c,        \
                    int ldc);

/* Declares the triangular routines: with job = m the multiplies (trmv, tbmv, tpmv and trmm), and
 * with job = s the solves (trsv, tbsv, tpsv and trsm). */
#define OFFBLAS_TRIANGULAR(p, job, S, T)                                                           \
  void cblas_##p##tr##job##v(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n,         \
                             const T* a, int lda, T* x, int incx);                                 \
  void cblas_##p##tb##job##v(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n, int k,  \
                             const T* a, int lda, T* x, int incx);                                 \
  void cblas_##p##tp##job##v(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int n,         \
                             const T* ap, T* x, int incx);                                         \
  void cblas_##p##tr##job##m(CBLAS_LAYOUT, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG,    \
                             int rows, int cols, S alpha, const T* a, int lda, T* b, int ldb);

/* Declares the symmetric level 2 routines (symv, sbmv, spmv, syr, spr, syr2 and spr2) or their
 * Hermitian forms. dense, band and packed are the name prefixes: sy, sb, sp or he, hb, hp. */
#define OFFBLAS_SYMMETRIC_2(p, dense, band, packed, S, R, T)                                       \
  void cblas_##p##dense##mv(CBLAS_LAYOUT, CBLAS_UPLO, int n, S alpha, const T* a, int lda,         \
                            const T* x, int incx, S beta, T* y, int incy);                         \
  void cblas_##p##band##mv(CBLAS_LAYOUT, CBLAS_UPLO, int n, int k, S alpha, const T* a, int lda,   \
                           const T* x, int incx, S beta, T* y, int incy);                          \
  void cblas_##p##packed##mv(CBLAS_LAYOUT, CBLAS_UPLO, int n, S alpha, const T* ap, const T* x,    \
                             int incx, S beta, T* y, int incy);                                    \
  void cblas_##p##dense##r(CBLAS_LAYOUT, CBLAS_UPLO, int n, R alpha, const T* x, int incx, T* a,   \
                           int lda);                                                               \
  void cblas_##p##packed##r(CBLAS_LAYOUT, CBLAS_UPLO, int n, R alpha, const T* x, int incx,        \
                            T* ap);                                                                \
  void cblas_##p##dense##r2(CBLAS_LAYOUT, CBLAS_UPLO, int n, S alpha, const T* x, int incx,        \
                            const T* y, int incy, T* a, int lda);                                  \
  void cblas_##p##packed##r2(CBLAS_LAYOUT, CBLAS_UPLO, int n, S alpha, const T* x, int incx,       \
                             const T* y, int incy, T* ap);

/* Declares symm, syrk and syr2k if kind is sy, or their Hermitian forms if kind is he. */
#define OFFBLAS_SYMMETRIC_3(p, kind, S, R, T)                                                      \
  void cblas_##p##kind##mm(CBLAS_LAYOUT, CBLAS_SIDE, CBLAS_UPLO, int m, int n, S alpha,            \
                           const T* a, int lda, const T* b, int ldb, S beta, T* c, int ldc);       \
  void cblas_##p##kind##rk(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, R alpha,       \
                           const T* a, int lda, R beta, T* c, int ldc);                            \
  void cblas_##p##kind##r2k(CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, int n, int k, S alpha,      \
                            const T* a, int lda, const T* b, int ldb, R beta, T* c, int ldc);

#define OFFBLAS_GER(name, S, T)                                                                    \
  void cblas_##name(CBLAS_LAYOUT, int m, int n, S alpha, const T* x, int incx, const T* y,         \
                    int incy, T* a, int lda);

#define OFFBLAS_REAL(p, R)                                                                         \
  OFFBLAS_ANY(p, R, R)                                                                             \
  R cblas_##p##dot(int n, const R* x, int incx, const R* y, int incy);                             \
  R cblas_##p##nrm2(int n, const R* x, int incx);                                                  \
  R cblas_##p##asum(int n, const R* x, int incx);                                                  \
  R cblas_##p##cabs1(const void* z);                                                               \
  void cblas_##p##rotg(R* a, R* b, R* cosine, R* sine);                                            \
  void cblas_##p##rotmg(R* d1, R* d2, R* b1, R b2, R* parameters);                                 \
  void cblas_##p##rot(int n, R* x, int incx, R* y, int incy, R cosine, R sine);                    \
  void cblas_##p##rotm(int n, R* x, int incx, R* y, int incy, const R* parameters);                \
  OFFBLAS_GER(p##ger, R, R)                                                                        \
  OFFBLAS_SYMMETRIC_2(p, sy, sb, sp, R, R, R)

/* Declares all routines of the complex precision p (c or z). q is the letter of the matching real
 * precision (s or d), which names such as scnrm2 and csscal contain. */
#define OFFBLAS_COMPLEX(p, q, R)                                                                   \
  OFFBLAS_ANY(p, const void*, void)                                                                \
  void cblas_##p##dotu_sub(int n, const void* x, int incx, const void* y, int incy, void* result); \
  void cblas_##p##dotc_sub(int n, const void* x, int incx, const void* y, int incy, void* result); \
  R cblas_##q##p##nrm2(int n, const void* x, int incx);                                            \
  R cblas_##q##p##asum(int n, const void* x, int incx);                                            \
  void cblas_##p##q##scal(int n, R alpha, void* x, int incx);                                      \
  void cblas_##p##q##rot(int n, void* x, int incx, void* y, int incy, R cosine, R sine);           \
  void cblas_##p##rotg(void* a, void* b, R* cosine, void* sine);                                   \
  OFFBLAS_GER(p##geru, const void*, void)                                                          \
  OFFBLAS_GER(p##gerc, const void*, void)                                                          \
  OFFBLAS_SYMMETRIC_2(p, he, hb, hp, const void*, R, void)                                         \
  OFFBLAS_SYMMETRIC_3(p, he, const void*, R, void)                                                 \
  OFFBLAS_GEMM(p##gemm3m, const void*, void)

OFFBLAS_REAL(s, float)
OFFBLAS_REAL(d, double)
OFFBLAS_COMPLEX(c, s, float)
OFFBLAS_COMPLEX(z, d, double)

float cblas_sdsdot(int n, float start, const float* x, int incx, const float* y, int incy);
double cblas_dsdot(int n, const float* x, int incx, const float* y, int incy);
/* clang-format on */

#undef OFFBLAS_ANY
#undef OFFBLAS_GEMM
#undef OFFBLAS_GEMMT
#undef OFFBLAS_TRIANGULAR
#undef OFFBLAS_SYMMETRIC_2
#undef OFFBLAS_SYMMETRIC_3
#undef OFFBLAS_GER
#undef OFFBLAS_REAL
#undef OFFBLAS_COMPLEX

#ifdef __cplusplus
}
#endif

#endif
