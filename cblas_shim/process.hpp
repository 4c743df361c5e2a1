#pragma once

#include "offload/dispatch/dispatcher.hpp"
#include "offload/dispatch/strided_copier.hpp"
#include "routines/condensed/remembered_signs.hpp"
#include "routines/nonsymmetric_eigen/remembered_order.hpp"

namespace offblas {

// All of offblas's process-wide state. The first BLAS call creates it. It is never destroyed,
// because other threads and exit handlers may still call BLAS while the process ends.
class Process {
 public:
  static Process& get() {
    Process* process = instance_.load(std::memory_order_acquire);
    return process != nullptr ? *process : create();
  }

  // The settings as read from the OFFBLAS_* environment variables. set_mode does not change them.
  const Settings& settings() const { return settings_; }
  Report& report() { return report_; }
  Dispatcher& dispatcher() { return *dispatcher_.load(std::memory_order_acquire); }
  StridedCopier& strided_copier() { return strided_copier_; }
  RememberedSigns& remembered_signs() { return remembered_signs_; }
  RememberedOrder& remembered_order() { return remembered_order_; }

  // The mode now in force (auto, host or device), which Python's offblas.mode() can change.
  Mode mode() { return dispatcher().settings().mode; }
  void set_mode(Mode mode);

  // Records the time at which the library was loaded, from which the report counts wall time.
  static void note_start() { started_ = nanoseconds_on(); }
  // Registers offblas's pthread_atfork handlers, unless that has been done.
  static void watch_forks();
  // Appends this process's line to the OFFBLAS_REPORT file, and logs a warning if that fails.
  static void write_report() noexcept;

 private:
  Process() { set_mode(settings_.mode); }
  static Process& create();
  // Runs in the child after a fork, and discards state that depends on the parent's threads or
  // locks.
  static void reset_in_child();

  static constinit inline std::atomic<Process*> instance_ = nullptr;
  static constinit inline Nanoseconds started_ = 0;

  const Settings settings_ = settings_from_environment();
  Report report_{settings_, started_ != 0 ? started_ : nanoseconds_on()};
  // One Dispatcher for each Mode, created on first use. They are separate because the mode
  // determines which devices are used and which timings have been learned.
  std::array<std::atomic<Dispatcher*>, 3> dispatchers_{};
  // The element of `dispatchers_` for the mode now in force.
  std::atomic<Dispatcher*> dispatcher_ = nullptr;
  StridedCopier strided_copier_{settings_};
  RememberedSigns remembered_signs_;
  RememberedOrder remembered_order_;
};

}  // namespace offblas
