#pragma once

#include "cblas_shim/report.hpp"
#include "offload/client/crew.hpp"

namespace offblas {

// For statics that other threads and exit handlers may still use while the process ends.
template <class T>
union NeverDestroyed {
  NeverDestroyed() : value() {}
  ~NeverDestroyed() {}  // NOLINT(modernize-use-equals-default): that would delete it.
  T value;
};

// The library's state. The first BLAS call creates it, and it is never destroyed.
class Process {
 public:
  static Process& get() {
    Process* process = instance_.load(std::memory_order_acquire);
    return process != nullptr ? *process : create();
  }

  // Whether they need be neither placed, counted nor logged. False until that is known.
  static bool ignores_small_calls() { return ignores_small_calls_.load(std::memory_order_relaxed); }

  const Settings& settings() const { return settings_; }
  Report& report() { return report_; }
  Crew& crew();

  static void watch_forks();
  static void write_report() noexcept;

 private:
  Process() = default;
  static Process& create();
  static void reset_in_child();

  static constinit inline std::atomic<Process*> instance_ = nullptr;
  static constinit inline std::atomic<bool> ignores_small_calls_ = false;

  const Settings settings_ = settings_from_environment();
  Report report_;
  std::atomic<Crew*> crew_ = nullptr;
};

}  // namespace offblas
