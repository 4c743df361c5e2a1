#include "cblas_shim/adoption.hpp"

#include "cblas_shim/blastrampoline.hpp"
#include "cblas_shim/imports.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"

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
  // Out of memory. The object's remaining BLAS calls go to its own library, bypassing offblas.
}

}  // namespace offblas
