/* Compiled as C and as C++ against our cblas.h. It exits 0 if every result is right. */

#include <cblas.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;
static int complaints = 0;
static int last_position = 0;

static void expect(int holds, const char* what) {
  if (!holds) fprintf(stderr, "wrong: %s\n", what);
  failures += !holds;
}

#ifdef __cplusplus
extern "C"
#endif
    void
    xerbla_(const char* name, const int* position, size_t length) {
  expect(length >= 5 && strncmp(name, "DGEMM", 5) == 0, "the name given to xerbla");
  last_position = *position;
  ++complaints;
}

int main(void) {
  const double a[] = {2, 0, 1, 4};
  const double b[] = {1, 2, 3, 4};
  double c[] = {0, 0, 0, 0};
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, b, 2, 0, c, 2);
  expect(c[0] == 2 && c[1] == 4 && c[2] == 13 && c[3] == 18, "dgemm");
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 2, 2, 1, a, 2, c,
              2);
  expect(c[0] == 1 && c[1] == 2 && c[2] == 3 && c[3] == 4, "dtrsm");
  cblas_zdotc_sub(2, a, 1, b, 1, c);
  expect(c[0] == 21 && c[1] == -4, "zdotc");
  expect(cblas_dasum(4, b, 1) == 10 && cblas_idamax(4, a, 1) == 3, "forwarded functions");
  cblas_dscal(2, 0.5, c, 1);
  expect(c[0] == 10.5 && cblas_dcabs1(c) == 12.5, "dscal and dcabs1");

  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 1, b, 2, 0, c, 2);
  expect(complaints == 1 && last_position == 8, "one xerbla call for a bad lda");
  cblas_dgemm_batch_strided(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, -2, 2, 1, a, 2, 4, b, 2,
                            4, 0, c, 2, 4, 1);
  expect(complaints == 2 && last_position == 4, "one xerbla call from an extension");
  expect(c[0] == 10.5, "invalid calls change nothing");
  return failures;
}
