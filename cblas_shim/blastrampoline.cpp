// Intercepts Julia's BLAS calls. Julia calls libblastrampoline through a dlopen handle, and that
// library finds each routine by dlsym on its back end's handle, so LD_PRELOAD affects neither step.
// offblas therefore replaces libblastrampoline's dlsym, and answers with trampolines into offblas.

#include <dlfcn.h>

#include "cblas_shim/imports.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"

namespace offblas {
namespace {

// Replaces dlsym for libblastrampoline. For a routine that offblas does more than forward, it
// returns a trampoline into offblas that uses the routine found as its host fallback.
void* look_up(void* handle, const char* name) noexcept {
  const auto caller = LoadedObject::containing(__builtin_return_address(0));
  try {
    const ForkBarrier barrier;
    const void* stub = stub_named(name);
    void* routine = dlsym(handle, name);
    if (handle == RTLD_DEFAULT) {
      // The real dlsym(RTLD_DEFAULT) would also have searched libblastrampoline itself, even if
      // that was loaded with RTLD_LOCAL. Called from offblas it does not, so search there
      // explicitly.
      const auto own = routine == nullptr && caller ? Library::named(caller->path()) : std::nullopt;
      return own ? own->find(name) : routine;
    }
    if (stub == nullptr || routine == nullptr || is_in_offblas(routine) ||
        (caller && caller->range().contains(routine)))
      return routine;
    // Hand out routines that offblas would only forward unchanged, unless a report is to count
    // them.
    const Service service = symbol_of(stub).service;
    if ((service == Service::forwards || service == Service::supplies) &&
        !Process::get().report().is_on())
      return routine;
    Library::pin(routine);
    return trampoline_to(stub, routine);
  } catch (const std::exception&) {
    // Out of memory: give libblastrampoline the back end's routine, bypassing offblas.
    return dlsym(handle, name);
  }
}

}  // namespace

bool intercept_lookups(const LoadedObject& object) {
  const std::string_view path = object.path();
  if (!path.substr(path.rfind('/') + 1).starts_with("libblastrampoline")) return false;
  object.for_each_import_slot([&](const LoadedObject::ImportSlot& slot) {
    if (std::string_view(slot.symbol) == "dlsym")
      object.rewrite_slot(slot.address, reinterpret_cast<void*>(&look_up));
  });
  return true;
}

}  // namespace offblas
