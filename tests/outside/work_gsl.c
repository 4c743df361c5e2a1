/* Solves the normal equations with GSL, whose own CBLAS has no Fortran names. */

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_rng.h>
#include <math.h>

int main(void) {
  const size_t n = 150;
  gsl_rng* random = gsl_rng_alloc(gsl_rng_mt19937);
  gsl_matrix* a = gsl_matrix_alloc(2 * n, n);
  gsl_matrix* gram = gsl_matrix_alloc(n, n);
  gsl_vector* x = gsl_vector_calloc(n);
  for (size_t i = 0; i < 2 * n * n; ++i) a->data[i] = gsl_rng_uniform(random) - 0.5;

  /* The right-hand side for a solution of ones. */
  for (size_t row = 0; row < 2 * n; ++row) {
    double sum = 0;
    for (size_t col = 0; col < n; ++col) sum += gsl_matrix_get(a, row, col);
    for (size_t col = 0; col < n; ++col) x->data[col] += gsl_matrix_get(a, row, col) * sum;
  }
  gsl_blas_dgemm(CblasTrans, CblasNoTrans, 1, a, a, 0, gram);
  gsl_linalg_cholesky_decomp1(gram);
  gsl_linalg_cholesky_svx(gram, x);
  int wrong = 0;
  for (size_t i = 0; i < n; ++i) wrong |= !(fabs(x->data[i] - 1) < 1e-11);
  return wrong;
}
