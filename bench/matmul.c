/* An ordinary BLAS program, which knows nothing of offblas: it times C = A * B through CBLAS for
 * matrices of order N, in single or double precision, and checks the result.
 *
 * usage: matmul [N [s|d [CALLS]]]
 */

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double get(const void* matrix, int single, size_t at) {
  return single ? ((const float*)matrix)[at] : ((const double*)matrix)[at];
}

/* Fills a matrix with values from 0 to 1, by Knuth's 64-bit linear congruential generator. */
static void fill(void* matrix, int single, size_t count, unsigned long long seed) {
  for (size_t at = 0; at < count; ++at) {
    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
    const double value = (double)(seed >> 11) * 0x1p-53;
    if (single) {
      ((float*)matrix)[at] = (float)value;
    } else {
      ((double*)matrix)[at] = value;
    }
  }
}

/* The largest relative error among 256 elements of C, which two primes scatter over the matrix. */
static double sampled_error(const void* a, const void* b, const void* c, int single, size_t n) {
  double worst = 0;
  for (size_t sample = 0; sample < 256; ++sample) {
    const size_t row = sample * 7919 % n;
    const size_t col = sample * 104729 % n;
    long double sum = 0;
    for (size_t k = 0; k < n; ++k) sum += get(a, single, row * n + k) * get(b, single, k * n + col);
    const double error = fabs(get(c, single, row * n + col) / (double)sum - 1);
    if (isnan(error) || error > worst) worst = error;
  }
  return worst;
}

/* Returns 0 for anything but a whole number of at most a million. */
static long parse_count(const char* text) {
  char* end = NULL;
  const long count = strtol(text, &end, 10);
  return *end == '\0' && count <= 1000000 ? count : 0;
}

/* Prints each call's time and then the check. Returns the program's exit status. */
static int multiply(void* a, void* b, void* c, int single, int n, long calls) {
  const size_t count = (size_t)n * (size_t)n;
  fill(a, single, count, 1);
  fill(b, single, count, 2);
  fill(c, single, count, 3);
  for (long call = 1; call <= calls; ++call) {
    const double start = seconds();
    if (single) {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    } else {
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    }
    const double elapsed = seconds() - start;
    printf("call %ld: %.4f s, %.1f GFLOP/s\n", call, elapsed, 2e-9 * n * n * n / elapsed);
  }
  long double checksum = 0;
  for (size_t at = 0; at < count; ++at) checksum += get(c, single, at);
  const double error = sampled_error(a, b, c, single, (size_t)n);
  /* All terms are positive, so a sum of n of them is right to about n roundings in any order. */
  const int right = error <= (n + 4) * (single ? 1.2e-7 : 2.3e-16);
  printf("checksum: %.17Lg\nsampled error: %.1e (%s)\n", checksum, error,
         right ? "right" : "WRONG");
  return right ? 0 : 1;
}

int main(int argc, char** argv) {
  const long n = argc > 1 ? parse_count(argv[1]) : 2048;
  const char* precision = argc > 2 ? argv[2] : "d";
  const long calls = argc > 3 ? parse_count(argv[3]) : 1;
  const int single = strcmp(precision, "s") == 0;
  if (argc > 4 || n < 1 || calls < 1 || (!single && strcmp(precision, "d") != 0)) {
    fputs("usage: matmul [N [s|d [CALLS]]]\n", stderr);
    return 2;
  }
  const size_t bytes = (size_t)(n * n) * (single ? sizeof(float) : sizeof(double));
  void* a = malloc(bytes);
  void* b = malloc(bytes);
  void* c = malloc(bytes);
  int status = 1;
  if (a != NULL && b != NULL && c != NULL) {
    status = multiply(a, b, c, single, (int)n, calls);
  } else {
    fputs("matmul: out of memory\n", stderr);
  }
  free(a);
  free(b);
  free(c);
  return status;
}
