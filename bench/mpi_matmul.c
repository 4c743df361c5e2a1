// An ordinary MPI program: it knows only mpi.h and cblas.h. Each rank holds a row of blocks of A
// and one block of B, and computes its block of A * B while the blocks of B travel round a ring.
// usage: mpirun -n RANKS mpi_matmul BLOCK [REPEATS]

#include <cblas.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks, order;

static void stop(const char* cause) {
  fprintf(stderr, "mpi_matmul: %s\n", cause);
  MPI_Abort(MPI_COMM_WORLD, 2);
}

static double* doubles(size_t count) {
  double* values = calloc(count, sizeof(double));
  if (values == NULL) stop("not enough memory");
  return values;
}

// Values from -0.5 to 0.5, from a linear congruential generator whose stream differs by rank.
static void randomize(double* values, size_t count) {
  static unsigned long long state;
  for (size_t i = 0; i < count; ++i) {
    state = state * 6364136223846793005ULL + 2ULL * rank + 1;
    values[i] = (double)(state >> 11) * 0x1p-53 - 0.5;
  }
}

// y += factor * block * x
static void add_product(double factor, const double* block, const double* x, double* y) {
  for (size_t col = 0; col < (size_t)order; ++col) {
    for (size_t row = 0; row < (size_t)order; ++row)
      y[row] += factor * block[row + col * order] * x[col];
  }
}

// Computes this rank's block of C, and returns the seconds spent in dgemm. `b` holds the current
// block of B and a buffer for the next, which swap roles at each step.
static double multiply(const double* a, double* b[2], double* c) {
  const int size = order * order;
  double seconds = 0;
  for (int step = 0; step < ranks; ++step) {
    if (step > 0) {
      MPI_Sendrecv(b[(step - 1) % 2], size, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, b[step % 2],
                   size, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    seconds -= MPI_Wtime();
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, order, order, order, 1,
                a + (size_t)((rank + step) % ranks) * size, order, b[step % 2], order, step > 0, c,
                order);
    seconds += MPI_Wtime();
  }
  return seconds;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  order = argc > 1 ? atoi(argv[1]) : 0;
  const int repeats = argc > 2 ? atoi(argv[2]) : 3;
  // MPI counts a block's elements in an int, and 46340 is the largest order whose square fits.
  if (order < 1 || order > 46340 || repeats < 1)
    stop("usage: mpi_matmul BLOCK [REPEATS], with BLOCK from 1 to 46340");
  const size_t size = (size_t)order * order;
  double *a = doubles(ranks * size), *b[2] = {doubles(size), doubles(size)}, *c = doubles(size);
  double *probe = doubles(order), *b_probe = doubles((size_t)ranks * order),
         *error = doubles(order);
  int all_right = 1;
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    randomize(a, ranks * size);
    randomize(b[0], size);
    // The check is that C x = A (B x) for a probe vector x. Take B x before the blocks of B move.
    for (int i = 0; i < order; ++i) {
      probe[i] = sin(1.0 * i * i + repeat);
      b_probe[(size_t)rank * order + i] = error[i] = 0;
    }
    add_product(1, b[0], probe, b_probe + (size_t)rank * order);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, b_probe, order, MPI_DOUBLE, MPI_COMM_WORLD);

    const double start = MPI_Wtime();
    const double in_dgemm = multiply(a, b, c);
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start;

    add_product(-1, c, probe, error);
    for (size_t i = 0; i < (size_t)ranks; ++i)
      add_product(1, a + i * size, b_probe + i * order, error);
    int right = 1;
    for (int i = 0; i < order; ++i) right &= fabs(error[i]) < 1e-13 * order * ranks;
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    all_right &= right;
    if (rank == 0) {
      printf("product %d: %.3f s, %.3f of them in dgemm, %.3f TFLOP/s (%s)\n", repeat, seconds,
             in_dgemm, 2e-12 * ranks * ranks * order * (double)size / seconds,
             right ? "right" : "WRONG");
    }
  }
  MPI_Finalize();
  return !all_right;
}
