// Solves through LAPACKE, by rows, and checks the residual without a BLAS.
#include <lapacke.h>
#include <math.h>
#include <stdio.h>

enum { kOrder = 70 };

static double element(int row, int col) { return sin(row * row + 3.0 * col * (row + 1)); }

int main(void) {
  static double a[kOrder][kOrder], x[kOrder];
  static lapack_int pivots[kOrder];
  for (int row = 0; row < kOrder; ++row) {
    x[row] = 1;
    for (int col = 0; col < kOrder; ++col) a[row][col] = element(row, col);
  }
  if (LAPACKE_dgesv(LAPACK_ROW_MAJOR, kOrder, 1, a[0], kOrder, pivots, x, 1) != 0) return 1;
  for (int row = 0; row < kOrder; ++row) {
    double sum = 0;
    for (int col = 0; col < kOrder; ++col) sum += element(row, col) * x[col];
    if (!(fabs(sum - 1) < 1e-9)) return printf("row %d gives %g\n", row, sum) > 0;
  }
  return 0;
}
