// The functions that the offblas Python package calls through ctypes. They are not a public API.
//
// `import offblas` loads the library into a running program, and outside the global symbol scope,
// so the dynamic linker binds every shared object as it would without offblas. offblas therefore
// "adopts" each object: it points the import slots (GOT entries) for BLAS and LAPACK names at
// trampolines, each of which remembers the routine that its slot held before.

#include <cstring>

#include "cblas_shim/imports.hpp"
#include "cblas_shim/process.hpp"
#include "host/binding/fork_barrier.hpp"
#include "offload/dispatch/warm_up.hpp"

namespace offblas {
namespace {

// Points each of the object's import slots (GOT entries) for a name that offblas exports at a
// trampoline into offblas.
void adopt(const LoadedObject& object) {
  if (object.is_offblas() || intercept_lookups(object)) return;
  object.for_each_import_slot([&](const LoadedObject::ImportSlot& slot) {
    // A variable may happen to have the name of a BLAS routine, and must be left alone.
    if (slot.may_be_variable) return;
    void* routine = *slot.address;
    const void* stub = stub_named(slot.symbol);
    // A null slot is a weak symbol that no library defines, and must stay null for the program's
    // test.
    if (stub == nullptr || routine == nullptr || is_in_offblas(routine)) return;
    // A lazily bound slot does not hold the routine yet, so look the name up in the global scope.
    if (slot.is_unbound) routine = Library::named("").value().find(slot.symbol);
    redirect_slot(object, slot.address, stub, routine, /*is_settled=*/!slot.is_unbound);
  });
}

// Adopts the shared object that contains `address`. The load hook calls this for each new object,
// after its relocation and before its constructors.
void adopt_object_at(const void* address) noexcept try {
  const ThreadStateGuard guard;
  const ForkBarrier barrier;
  if (const auto object = LoadedObject::containing(address)) adopt(*object);
} catch (const std::exception&) {
  // Out of memory. The object's remaining BLAS calls go to its own library, bypassing offblas.
}

}  // namespace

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
    const ThreadStateGuard guard;
    const ForkBarrier barrier;
    for_each_held_object([](const LoadedObject&) { return true; }, adopt);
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
