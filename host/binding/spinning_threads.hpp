#pragma once

#include <cstdint>
#include <optional>

#include "system/thread_state.hpp"

// After each of its calls, OpenBLAS keeps its threads spinning for about a tenth of a second, in
// case another call follows. They occupy every core meanwhile, and a device call that follows a
// host call would take several times as long, because its copy threads would wait for those cores.
//
// OpenBLAS has no function that ends the spinning. But each idle thread keeps comparing its waiting
// time with one variable, `thread_timeout`, and goes to sleep once the wait is longer. offblas
// clears that variable for a few microseconds. The threads then sleep by OpenBLAS's own code, as
// they would have done a little later anyway, and the next host call wakes them as usual.

namespace offblas {

// Finds the timeout of an OpenBLAS with POSIX threads. `exec_blas_async` is that library's function
// of this name, or null. Returns null if the library's machine code is not as expected, and its
// threads are then left alone.
//
// A program may have several copies of OpenBLAS, as NumPy and SciPy each bring one, and a call of
// one must rest the threads of all. So once two are loaded together, they are kept loaded.
std::uint32_t* find_spin_timeout(const void* exec_blas_async);

// Sends the idle threads of OpenBLAS to sleep: of the one whose call is under way, which has
// `own_timeout` unless that is null, and of the others. A thread that is computing, or that has no
// core at this moment, is not affected. The caller must hold a ThreadStateGuard.
// Returns how many of the process's threads fell asleep meanwhile, which is about the number of
// those that were spinning.
//
// This takes no lock of the dynamic linker. Another thread may hold that lock while it waits for
// the caller, as a Python callback of dl_iterate_phdr does.
int rest_host_threads(std::uint32_t* own_timeout);

// While this object lives, the idle threads of all other copies of OpenBLAS sleep instead of
// spinning. The threads of a call wait for each other at every step. So if NumPy's threads still
// spin when SciPy's begin, or the other way round, a call of one millisecond can take a hundred.
//
// The timeouts are global to the process, so only one such object at a time takes effect.
class OtherLibrariesRest {
 public:
  // `own_timeout` is that of the library whose call is under way. Does nothing unless `is_wanted`.
  OtherLibrariesRest(const std::uint32_t* own_timeout, bool is_wanted) {
    if (is_wanted) begin(own_timeout);
  }

  // Whether the process has used several copies of OpenBLAS.
  static bool are_there_others();

  // Restores the timeouts in a forked child, which lacks the thread that would do so.
  static void reset_in_child();

 private:
  void begin(const std::uint32_t* own_timeout);

  std::optional<ScopeExit> exit_;
};

}  // namespace offblas
