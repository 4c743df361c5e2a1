// What the Python package calls. None of it is for other programs.

#include <cstring>

#include "cblas_shim/adoption.hpp"
#include "cblas_shim/imports.hpp"
#include "cblas_shim/process.hpp"
#include "offload/dispatch/warm_up.hpp"

namespace offblas {
namespace {

void route_all() {
  route_callers();
  route_imports();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Counts calls from now on. `load_hook` is that of python/load_hook.c, or null under a preload.
// Returns false if there is no memory.
bool offblas_switch_on(void (**load_hook)(const void*)) noexcept try {
  Process::get().report().switch_on();
  route_all();
  if (load_hook != nullptr) {
    *load_hook = adopt_object_at;
    adopt_loaded_objects();
  }
  if (Process::get().settings().ledger_folder.empty()) {  // Or `offblas run` has done it.
    const ThreadStateGuard guard;
    start_worker_ahead(Process::get().settings());
  }
  return true;
} catch (const std::exception&) {
  return false;
}

// `mode` is a value of Mode, or negative for the one that the environment gave. Returns false if
// there is no memory.
bool offblas_set_mode(int mode) noexcept try {
  Process& process = Process::get();
  process.set_mode(mode < 0 ? process.settings().mode : static_cast<Mode>(mode));
  route_all();
  return true;
} catch (const std::exception&) {
  return false;
}

// For the caller to free. Null if there is no memory.
char* offblas_report_line() noexcept try {
  return strdup(Process::get().report().line().c_str());
} catch (const std::exception&) {
  return nullptr;
}
}
#pragma GCC visibility pop

}  // namespace offblas
