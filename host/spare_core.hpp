#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// Has the host BLAS run with one thread less during its scope. The count belongs to the whole
// process, so only one thread at a time lowers it.
class SpareCore {
 public:
  SpareCore(const HostKind& host, bool is_wanted) {
    void* nobody = nullptr;
    if (!is_wanted || host.set_thread_count == nullptr ||
        !holder_.compare_exchange_strong(nobody, this))
      return;
    full_count_ = host.thread_count();
    if (full_count_ <= 1) return;
    lowered_host_ = &host;
    host.set_thread_count(full_count_ - 1);
  }
  SpareCore(const SpareCore&) = delete;
  SpareCore& operator=(const SpareCore&) = delete;

  // A forked child inherits the lowered count, but not the thread whose scope would restore it.
  static void reset_in_child() { give_back(); }

 private:
  static void give_back() {
    // A count that the program has set meanwhile stands.
    if (const HostKind* host = lowered_host_;
        host != nullptr && host->thread_count() == full_count_ - 1)
      host->set_thread_count(full_count_);
    lowered_host_ = nullptr;
    holder_ = nullptr;
  }

  static void leave(void* scope) {
    if (holder_ == scope) give_back();
  }

  static constinit inline std::atomic<void*> holder_ = nullptr;  // The scope that has the core.
  static constinit inline std::atomic<const HostKind*> lowered_host_ = nullptr;
  static constinit inline std::atomic<int> full_count_ = 0;
  ScopeExit exit_{leave, this};
};

}  // namespace offblas
