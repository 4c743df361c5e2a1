/* The functions of offblas itself. A program needs none of them: cblas.h declares the BLAS. */
#ifndef OFFBLAS_H
#define OFFBLAS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Vouches that `bytes` bytes from `data` on will be neither changed nor freed until the matching
 * call of offblas_constant_end. A matrix in that memory can then stay on the GPU between calls,
 * even where offblas cannot watch for writes to it. If the program breaks this promise, it may get
 * results that were computed from the old contents. Promises may nest and overlap. A forked child
 * inherits none. */
void offblas_constant_begin(const void* data, size_t bytes);

/* Ends the promise that was made with the same two arguments. It does nothing if there is none. */
void offblas_constant_end(const void* data, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
