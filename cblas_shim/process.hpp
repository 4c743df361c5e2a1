#pragma once

#include "offload/dispatch/dispatcher.hpp"
#include "offload/dispatch/strided_copier.hpp"
#include "routines/condensed/remembered_signs.hpp"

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

  const Settings& settings() const { return settings_; }  // As the environment gave them.
  Report& report() { return report_; }
  Dispatcher& dispatcher() { return *dispatcher_.load(std::memory_order_acquire); }
  StridedCopier& strided_copier() { return strided_copier_; }
  RememberedSigns& remembered_signs() { return remembered_signs_; }

  Mode mode() { return dispatcher().settings().mode; }
  void set_mode(Mode mode);

  static void note_start() { started_ = nanoseconds_on(); }
  static void watch_forks();
  static void write_report() noexcept;

 private:
  Process() { set_mode(settings_.mode); }
  static Process& create();
  static void reset_in_child();

  static constinit inline std::atomic<Process*> instance_ = nullptr;
  static constinit inline Nanoseconds started_ = 0;

  const Settings settings_ = settings_from_environment();
  Report report_{settings_, started_ != 0 ? started_ : nanoseconds_on()};
  // The mode decides which devices there are and what has been learned, so each has its own.
  std::array<std::atomic<Dispatcher*>, 3> dispatchers_{};
  std::atomic<Dispatcher*> dispatcher_ = nullptr;
  StridedCopier strided_copier_{settings_};
  RememberedSigns remembered_signs_;
};

}  // namespace offblas
