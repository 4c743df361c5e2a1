#include "cblas_shim/adoption.hpp"

#include "cblas_shim/blastrampoline.hpp"
#include "cblas_shim/imports.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"

namespace offblas {
namespace {

void adopt(const LoadedObject& object) {
  if (object.is_offblas() || intercept_lookups(object)) return;
  object.for_each_import_slot([&](const LoadedObject::ImportSlot& slot) {
    if (slot.may_be_variable) return;  // It would only share a routine's name.
    void* routine = *slot.address;
    const void* stub = stub_named(slot.symbol);
    // A missing weak symbol must stay missing.
    if (stub == nullptr || routine == nullptr || is_in_offblas(routine)) return;
    if (slot.is_unbound) routine = Library::named("").value().find(slot.symbol);
    adopt_slot(object, slot.address, stub, routine, /*is_settled=*/!slot.is_unbound);
  });
}

}  // namespace

void adopt_loaded_objects() {
  const ThreadStateGuard guard;
  const ForkBarrier barrier;
  for_each_held_object([](const LoadedObject&) { return true; }, adopt);
}

void adopt_object_at(const void* address) noexcept try {
  const ThreadStateGuard guard;
  const ForkBarrier barrier;
  if (const auto object = LoadedObject::containing(address)) adopt(*object);
} catch (const std::exception&) {
  // Out of memory. Its calls stay on the host.
}

}  // namespace offblas
