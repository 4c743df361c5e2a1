/* Multiplies two matrices through CBLAS. Nothing here is specific to offblas: link the program with
 * offblas in place of a BLAS, or link it with any BLAS and start it with `offblas run`.
 * usage: product [ORDER]
 */

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 4000;
  double* a = n > 0 && n <= 100000 ? malloc(3 * n * n * sizeof *a) : NULL;
  if (a == NULL) {
    fprintf(stderr,
            "The order must be a positive number, and three matrices must fit in memory.\n");
    return 2;
  }
  double* b = a + n * n;
  double* c = b + n * n;
  for (long i = 0; i < n * n; ++i) {
    a[i] = sin((double)i);
    b[i] = cos((double)i);
  }

  const int order = (int)n;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, order, order, order, 1, a, order, b, order,
              0, c, order);

  double expected = 0;
  for (long k = 0; k < n; ++k) expected += a[k] * b[k * n];
  const double found = c[0];
  printf("The product's first element is %.9f, and a plain loop gives %.9f.\n", found, expected);
  free(a);
  return fabs(found - expected) < 1e-9 * (double)n ? 0 : 1;
}
