#pragma once

#include "offload/dispatch/dispatcher.hpp"
#include "offload/dispatch/strided_copier.hpp"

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

  // Whether they need be neither placed, counted nor logged.
  bool ignores_small_calls() const { return ignores_small_calls_; }

  const Settings& settings() const { return settings_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  StridedCopier& strided_copier() { return strided_copier_; }

  static void watch_forks();
  static void write_report() noexcept;

 private:
  Process() = default;
  static Process& create();
  static void reset_in_child();

  static constinit inline std::atomic<Process*> instance_ = nullptr;

  const Settings settings_ = settings_from_environment();
  const bool ignores_small_calls_ = settings_.mode != Mode::device &&
                                    settings_.report_file.empty() && !settings_.log.shows_calls();
  Dispatcher dispatcher_{settings_};
  StridedCopier strided_copier_{settings_};
};

}  // namespace offblas
