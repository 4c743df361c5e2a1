#pragma once

#include "host/binding/spinning_threads.hpp"
#include "host/host_blas.hpp"

namespace offblas {

// Lowers the host BLAS's thread count by `cores`, which may be zero, for the lifetime of the
// object. That leaves those cores to the worker process, which starts the GPU while the host
// computes. The count is global to the process, so only one SpareCore at a time takes effect.
class SpareCore {
 public:
  SpareCore(const HostKind& host, int cores) {
    void* no_holder = nullptr;
    if (cores == 0 || host.set_thread_count == nullptr ||
        !holder_.compare_exchange_strong(no_holder, this))
      return;
    full_count_ = host.thread_count();
    lowered_count_ = full_count_ - cores;
    if (lowered_count_ < 1) return;
    lowered_host_ = &host;
    host.set_thread_count(lowered_count_);
    // A thread that now has no work would otherwise go on spinning on the core that it is to free.
    const ThreadStateGuard guard;
    rest_host_threads(host.spin_timeout);
  }

  // Restores the thread count in a forked child. The child inherits the lowered count, but not the
  // thread whose SpareCore would restore it.
  static void reset_in_child() { restore_thread_count(); }

 private:
  static void restore_thread_count() {
    // If the program has set another thread count in the meantime, leave its choice in place.
    if (const HostKind* host = lowered_host_;
        host != nullptr && host->thread_count() == lowered_count_)
      host->set_thread_count(full_count_);
    lowered_host_ = nullptr;
    holder_ = nullptr;
  }

  // Runs when the SpareCore at address `scope` ends. Only the one that took effect restores the
  // count.
  static void leave(void* scope) {
    if (holder_ == scope) restore_thread_count();
  }

  // The SpareCore that is in effect, the library whose thread count it has lowered, and that
  // library's count before and after. The pointers are null if there is none.
  static constinit inline std::atomic<void*> holder_ = nullptr;
  static constinit inline std::atomic<const HostKind*> lowered_host_ = nullptr;
  static constinit inline std::atomic<int> full_count_ = 0, lowered_count_ = 0;
  ScopeExit exit_{leave, this};
};

}  // namespace offblas
