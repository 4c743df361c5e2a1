// The functions that the offblas Python package calls through ctypes. They are not a public API.

#include <cstring>

#include "cblas_shim/adoption.hpp"
#include "cblas_shim/binding.hpp"
#include "cblas_shim/process.hpp"
#include "offload/dispatch/warm_up.hpp"

namespace offblas {

#pragma GCC visibility push(default)
extern "C" {

// Called by `import offblas`: starts counting calls, and starts the GPU worker process ahead of
// need. If offblas was not preloaded, `load_hook` is the address of the callback pointer in
// python/load_hook.c, and the BLAS imports of present and future libraries are redirected to
// offblas. Under LD_PRELOAD it is null. Returns false if memory runs out.
bool offblas_switch_on(void (**load_hook)(const void*)) noexcept try {
  Process::get().report().switch_on();
  update_all_jump_targets();
  if (load_hook != nullptr) {
    *load_hook = adopt_object_at;
    adopt_loaded_objects();
  }
  // A ledger folder means that the program is under `offblas run`, which has started the worker
  // already.
  if (Process::get().settings().ledger_folder.empty()) {
    const ThreadStateGuard guard;
    start_worker_ahead(Process::get().settings());
  }
  return true;
} catch (const std::exception&) {
  return false;
}

// Sets the mode (auto, host or device) for all threads. `mode` is a value of the enum Mode, or
// negative to restore the mode that OFFBLAS_MODE gave. Returns false if memory runs out.
bool offblas_set_mode(int mode) noexcept try {
  Process& process = Process::get();
  process.set_mode(mode < 0 ? process.settings().mode : static_cast<Mode>(mode));
  update_all_jump_targets();
  return true;
} catch (const std::exception&) {
  return false;
}

// Returns this process's report so far as one line of JSON, which the caller must free(). Returns
// null if memory runs out.
char* offblas_report_line() noexcept try {
  return strdup(Process::get().report().line().c_str());
} catch (const std::exception&) {
  return nullptr;
}
}
#pragma GCC visibility pop

}  // namespace offblas
