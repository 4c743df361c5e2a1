#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// Has the host BLAS run with one thread less during its scope. The count belongs to the whole
// process, so only one thread at a time lowers it.
class SpareCore {
 public:
  SpareCore(const HostKind& host, bool is_wanted) : host_(host) {
    if (!is_wanted || host.set_thread_count == nullptr || is_taken_.test_and_set()) return;
    threads_ = std::max(1, host.thread_count());
    if (threads_ > 1) host.set_thread_count(threads_ - 1);
  }
  SpareCore(const SpareCore&) = delete;
  SpareCore& operator=(const SpareCore&) = delete;

 private:
  static void restore(void* scope) {
    const HostKind& host = static_cast<SpareCore*>(scope)->host_;
    const int threads = static_cast<SpareCore*>(scope)->threads_;
    if (threads == 0) return;
    // A count that the program has set meanwhile stands.
    if (host.thread_count() == threads - 1) host.set_thread_count(threads);
    is_taken_.clear();
  }

  static constinit inline std::atomic_flag is_taken_;
  const HostKind& host_;
  int threads_ = 0;  // Zero unless this scope has taken the core.
  ScopeExit exit_{restore, this};
};

}  // namespace offblas
