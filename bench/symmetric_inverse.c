/* An ordinary LAPACK program, which knows nothing of offblas: it times the inversion of a symmetric
 * indefinite matrix by dsytrf and dsytri, as SciPy's inv does it, and checks the result.
 */

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <time.h>

void dsytrf_(const char* uplo, const int* n, double* a, const int* lda, int* ipiv, double* work,
             const int* lwork, int* info, size_t uplo_length);
void dsytri_(const char* uplo, const int* n, double* a, const int* lda, const int* ipiv,
             double* work, int* info, size_t uplo_length);

enum { kOrder = 3000, kWorkspace = 64 * kOrder };

/* The matrix's elements look random, and the same formula gives both of its triangles. */
static double element(int row, int col) { return sin((row + 1.0) * (col + 1.0)); }

int main(void) {
  static double a[kOrder][kOrder], work[kWorkspace];
  static int pivots[kOrder];
  const int n = kOrder, lwork = kWorkspace;
  for (int col = 0; col < n; ++col) {
    for (int row = col; row < n; ++row) a[col][row] = element(row, col);
  }
  int info = 0;
  struct timespec start, end;
  timespec_get(&start, TIME_UTC);
  dsytrf_("L", &n, a[0], &n, pivots, work, &lwork, &info, 1);
  if (info == 0) dsytri_("L", &n, a[0], &n, pivots, work, &info, 1);
  timespec_get(&end, TIME_UTC);

  /* The matrix times the first column of its inverse must be the first column of the identity. */
  double squares = 0;
  for (int row = 0; row < n; ++row) {
    double sum = row == 0 ? -1 : 0;
    for (int k = 0; k < n; ++k) sum += element(row, k) * a[0][k];
    squares += sum * sum;
  }
  const int right = info == 0 && sqrt(squares) < 1e-7;
  printf("order %d: %.2f s, error %.1e (%s)\n", n,
         (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec),
         sqrt(squares), right ? "right" : "WRONG");
  return right ? 0 : 1;
}
