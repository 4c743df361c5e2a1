// The functions by which a program vouches for a matrix. offblas.h describes them.

#include "system/thread_state.hpp"
#include "system/write_watch/write_watch.hpp"

#pragma GCC visibility push(default)
#include "cblas_shim/offblas.h"
#pragma GCC visibility pop

namespace {

offblas::Range addresses_of(const void* data, size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(data);
  return {static_cast<offblas::Index>(first), static_cast<offblas::Index>(first + bytes)};
}

}  // namespace

void offblas_constant_begin(const void* data, size_t bytes) try {
  const offblas::ThreadStateGuard guard;
  offblas::WriteWatch::promise(addresses_of(data, bytes));
} catch (const std::bad_alloc&) {
  // Without memory the promise is not recorded, which can only cost time.
}

void offblas_constant_end(const void* data, size_t bytes) {
  const offblas::ThreadStateGuard guard;
  offblas::WriteWatch::withdraw_promise(addresses_of(data, bytes));
}
