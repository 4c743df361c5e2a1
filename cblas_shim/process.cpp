#include "cblas_shim/process.hpp"

#include <pthread.h>

#include "cblas_shim/imports.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/identity.hpp"
#include "host/spare_core.hpp"

namespace offblas {
namespace {

[[gnu::used, gnu::section(".note.offblas"), gnu::aligned(4)]] constexpr IdentityNote kIdentity;

// A fork that has begun ignores new handlers, so the first call would be too late for them.
[[gnu::constructor]] void at_load() {
  Process::note_start();
  Process::watch_forks();
  watch_loads();
}

// This runs after the program's exit handlers, so their calls count too.
[[gnu::destructor]] void at_exit() { Process::write_report(); }

}  // namespace

// The address sanitizer's runtime would end a program in which a preload comes before it. It need
// not be first here: offblas defines none of the functions that it replaces.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread")]] const char*
__asan_default_options() {
  return "verify_asan_link_order=0";
}

Process& Process::create() {
  // Unlike a guarded static, pthread_once starts afresh in a child forked during its first run.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    instance_ = new Process;
    watch_forks();  // Another library's constructor may call before ours has run.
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
  if (Process* process = instance_) {
    process->report_.reset_in_child();
    for (Dispatcher* dispatcher : process->dispatchers_) {
      if (dispatcher != nullptr) dispatcher->reset_in_child();
    }
    std::construct_at(&process->strided_copier_, process->settings_);  // Its threads are gone.
    std::construct_at(&process->remembered_signs_);  // Another thread may have held its lock.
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
