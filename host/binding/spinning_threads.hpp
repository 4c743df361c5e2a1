#pragma once

#include <cstdint>

// After each of its calls, OpenBLAS keeps its threads spinning for about a tenth of a second, in
// case another call follows. They occupy every core meanwhile, and a device call that follows a
// host call would take several times as long, because its copy threads would wait for those cores.
//
// OpenBLAS has no function that ends the spinning. But each idle thread keeps comparing its waiting
// time with one variable, `thread_timeout`, and goes to sleep once the wait is longer. offblas
// clears that variable for a few microseconds. The threads then sleep by OpenBLAS's own code, as
// they would have done a little later anyway, and the next host call wakes them as usual.

namespace offblas {

// Finds the timeout of an OpenBLAS with POSIX threads, and remembers it for `rest_host_threads`.
// `exec_blas_async` is that library's function of this name, or null. Returns the variable, or null
// if the library's machine code is not as expected. Its threads are then left alone.
std::uint32_t* find_spin_timeout(const void* exec_blas_async);

// Sends the idle threads of every OpenBLAS whose timeout was found to sleep. A thread that is
// computing, or that has no core at this moment, is not affected. The caller must hold a
// ThreadStateGuard.
void rest_host_threads();

}  // namespace offblas
