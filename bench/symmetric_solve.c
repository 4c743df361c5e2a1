/* An ordinary LAPACK program, which knows nothing of offblas: it times the solution of a symmetric
 * indefinite system, and checks the result. Like SciPy's RBFInterpolator, it gives dsysv only a
 * small workspace, with which LAPACK works column by column.
 */

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <time.h>

void dsysv_(const char* uplo, const int* n, const int* nrhs, double* a, const int* lda, int* ipiv,
            double* b, const int* ldb, double* work, const int* lwork, int* info,
            size_t uplo_length);

enum { kOrder = 3000 };

/* The matrix's elements look random, and the same formula gives both of its triangles. */
static double element(int row, int col) {
  return sin(1000 * sqrt((row + 1.0) * (col + 1.0) + 0.5));
}

int main(void) {
  static double a[kOrder][kOrder], x[kOrder], work[kOrder];
  static int pivots[kOrder];
  const int n = kOrder, sides = 1;
  for (int col = 0; col < n; ++col) {
    x[col] = 1;
    for (int row = col; row < n; ++row) a[col][row] = element(row, col);
  }
  int info = 0;
  struct timespec start, end;
  timespec_get(&start, TIME_UTC);
  dsysv_("L", &n, &sides, a[0], &n, pivots, x, &n, work, &n, &info, 1);
  timespec_get(&end, TIME_UTC);

  /* The matrix times the solution must be the right-hand side, which is all ones. */
  double squares = 0;
  for (int row = 0; row < n; ++row) {
    double sum = -1;
    for (int col = 0; col < n; ++col) sum += element(row, col) * x[col];
    squares += sum * sum;
  }
  const int right = info == 0 && sqrt(squares) < 1e-6;
  printf("dsysv %d: %.2f s, residual %.1e (%s)\n", n,
         (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec),
         sqrt(squares), right ? "right" : "WRONG");
  return right ? 0 : 1;
}
