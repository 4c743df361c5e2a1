#include "cblas_shim/blastrampoline.hpp"

#include <dlfcn.h>

#include "cblas_shim/imports.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"

namespace offblas {
namespace {

// In the place of its dlsym.
void* look_up(void* handle, const char* name) noexcept {
  const auto caller = LoadedObject::containing(__builtin_return_address(0));
  try {
    const ForkBarrier barrier;
    const void* stub = stub_named(name);
    void* routine = dlsym(handle, name);
    if (handle == RTLD_DEFAULT) {
      // It would have had its own names in scope, even if it was loaded locally.
      const auto own = routine == nullptr && caller ? Library::named(caller->path()) : std::nullopt;
      return own ? own->find(name) : routine;
    }
    if (stub == nullptr || routine == nullptr || is_in_offblas(routine) ||
        (caller && caller->range().contains(routine)))
      return routine;
    // It probes level 1 to learn the back end's conventions, and we would only jump there.
    const Service service = symbol_of(stub).service;
    if (service == Service::forwards || service == Service::supplies) return routine;
    Library::pin(routine);
    return trampoline_to(stub, routine);
  } catch (const std::exception&) {
    return dlsym(handle, name);  // Out of memory.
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
