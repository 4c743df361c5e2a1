#include "cblas_shim/process.hpp"

#include <pthread.h>

#include "cblas_shim/brief_calls.hpp"
#include "cblas_shim/imports.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/spare_core.hpp"

namespace offblas {
namespace {

// An ELF note that marks this library as offblas, so that no copy mistakes another for a host BLAS.
[[gnu::used, gnu::section(".note.offblas"), gnu::aligned(4)]] constexpr IdentityNote kIdentity;

// Runs when the library is loaded. The fork handlers are registered here and not at the first BLAS
// call, because a fork already under way in another thread ignores handlers that are added later.
[[gnu::constructor]] void at_load() {
  Process::note_start();
  Process::watch_forks();
  watch_loads();
}

// Writes the report. Library destructors run after the program's atexit handlers, so BLAS calls
// made by those handlers are counted too.
[[gnu::destructor]] void at_exit() { Process::write_report(); }

}  // namespace

// Lets offblas be preloaded into a program built with AddressSanitizer, whose runtime otherwise
// aborts unless it is the first library. The order is harmless here, because offblas defines none
// of the functions that the sanitizer intercepts.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread")]] const char*
__asan_default_options() {
  return "verify_asan_link_order=0";
}

Process& Process::create() {
  // pthread_once is used instead of a function-local static: if another thread forks during the
  // initialisation, pthread_once starts afresh in the child, where a static's guard would stay
  // locked.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    instance_ = new Process;
    // Another library's constructor may call BLAS before offblas's own constructor has run.
    watch_forks();
  });
  return *instance_;
}

void Process::set_mode(Mode mode) {
  std::atomic<Dispatcher*>& own = dispatchers_[static_cast<std::size_t>(mode)];
  if (own == nullptr) {
    Settings settings = settings_;
    settings.mode = mode;
    auto fresh = std::make_unique<Dispatcher>(std::move(settings), report_);
    if (Dispatcher* none = nullptr; own.compare_exchange_strong(none, fresh.get()))
      std::ignore = fresh.release();
  }
  dispatcher_ = own.load();
}

void Process::watch_forks() {
  static constinit std::atomic_flag is_watching;
  if (is_watching.test_and_set()) return;
  pthread_atfork(ForkBarrier::before_fork, ForkBarrier::after_fork_in_parent, reset_in_child);
}

void Process::reset_in_child() {
  ForkBarrier::after_fork_in_child();
  SpareCore::reset_in_child();
  OtherLibrariesRest::reset_in_child();
  WriteWatch::reset_in_child();
  offblas_brief_calls = {};  // Its counters were in the parent's ledger.
  if (Process* process = instance_) {
    process->report_.reset_in_child();
    for (Dispatcher* dispatcher : process->dispatchers_) {
      if (dispatcher != nullptr) dispatcher->reset_in_child();
    }
    // The copier's threads do not exist in the child, so build a new one without destroying the
    // old.
    std::construct_at(&process->strided_copier_, process->settings_);
    // Rebuild these records too, because another thread may have held their mutexes at the fork.
    std::construct_at(&process->remembered_signs_);
    std::construct_at(&process->remembered_order_);
  }
}

void Process::write_report() noexcept {
  Process* process = instance_;
  if (process == nullptr) return;
  try {
    process->report_.write();
  } catch (const std::exception& error) {
    process->settings_.log.warn(error.what());
  }
}

}  // namespace offblas
