#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace offblas {

// The reasons why a call ran on the host or the device. Each entry has the name used in reports, a
// description for people, and what the user can do about it, if anything.
// clang-format off
#define OFFBLAS_REASONS(X)                                                                         \
  X(host_mode, "OFFBLAS_MODE is host", "Set it to auto.")                                          \
  X(workspace_query, "workspace query", "")                                                        \
  X(invalid_argument, "an argument is invalid", "OFFBLAS_LOG=calls names it.")                     \
  X(no_device_path, "offblas has no device path for it", "")                                       \
  X(unfinished, "the process ended during the call", "")                                           \
  X(nothing_to_multiply, "there is nothing to multiply", "")                                       \
  X(order_matters, "its results overlap, or it is of level 1", "")                                 \
  X(vector_routine, "copying its vectors would take longer than computing", "")                    \
  X(too_small, "too small for any device", "")                                                     \
  X(no_device, "no usable device", "`offblas doctor` says what is missing.")                       \
  X(device_busy, "another thread or program is using the device",                                  \
    "`offblas devices` lists its clients.")                                                        \
  X(device_fault, "the device failed", "Run `offblas doctor`.")                                    \
  X(backing_off, "the device failed a moment ago", "Run `offblas doctor`.")                        \
  X(start_not_repaid, "starting the device would cost more than it saves",                         \
    "Use `offblas run`, which starts it ahead; `offblas doctor` builds its kernels once.")         \
  X(device_starting, "the device is starting",                                                     \
    "Run the program again: the worker stays for a minute, and its kernels are cached.")           \
  X(unsupported_precision, "the device has no kernel for this precision",                          \
    "Single precision may run on it; `offblas doctor` tells.")                                     \
  X(too_little_memory, "not even one tile fits in the device memory allowed",                      \
    "Raise OFFBLAS_DEVICE_MEMORY.")                                                                \
  X(matrix_too_large, "the matrix does not fit in the device memory allowed",                      \
    "Raise OFFBLAS_DEVICE_MEMORY, or use single precision.")                                       \
  X(too_little_host_memory, "there is no memory for a working copy of the matrix", "")              \
  X(doubtful_rank, "the matrix's rank is too near the tolerance to call",                          \
    "Remove or rescale the columns that are nearly dependent.")                                    \
  X(in_parts, "it can run in parts, though the whole does not fit in device memory",               \
    "Raise OFFBLAS_DEVICE_MEMORY.")                                                                \
  X(unusual_matrix, "the matrix is singular to rounding, not positive definite, or not finite",    \
    "Scale or regularise it.")                                                                     \
  X(extreme_values, "its values could overflow or underflow", "Scale the data.")                   \
  X(doubtful_result, "the device's result had more than the usual rounding error",                 \
    "Scale or regularise the matrix.")                                                             \
  X(host_more_accurate, "the host's method is more accurate on a graded or banded matrix",         \
    "If normwise accuracy is enough, use syevd or gesdd, as NumPy's eigh and svd do.")             \
  X(same_order, "the host has computed the same Schur form before, and its order is kept",         \
    "Use `offblas run`, so that the device is ready for the first call.")                          \
  X(host_arithmetic, "the program has set a rounding mode or a trap",                              \
    "Restore rounding to nearest around large calls.")                                             \
  X(host_faster, "the host is faster",                                                             \
    "`offblas explain` shows from what size the device wins.")                                     \
  X(too_close, "too close to leave the host",                                                      \
    "`offblas tune` measures both sides, which narrows the margin.")                               \
  X(device_faster, "the device is faster", "")                                                     \
  X(exploration, "trying the back end that was thought slower", "")                                \
  X(device_mode, "OFFBLAS_MODE is device", "")                                                     \
  X(shared, "shared out by speed", "")                                                             \
  X(copy_lost, "its resident matrix has changed or was evicted", "")                               \
  X(cannot_watch, "its matrix could stay on the device, but writes to it cannot be watched",       \
    "`offblas doctor` says how to allow that; or vouch for the matrix with offblas.constant.")
// clang-format on

#define OFFBLAS_REASON_ENUMERATOR(name, ...) name,
enum class Reason : std::uint8_t { OFFBLAS_REASONS(OFFBLAS_REASON_ENUMERATOR) };

// The enumerator's own spelling, such as "too_small", which reports use as a key.
const char* name_of(Reason reason);

// The inverse of name_of. Nothing for an unknown name.
std::optional<Reason> reason_named(std::string_view name);
const char* describe(Reason reason);

// What the user can do about a reason, as a sentence. Empty if there is nothing to do.
const char* remedy_for(Reason reason);

}  // namespace offblas
