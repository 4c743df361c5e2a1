#include "cblas_shim/imports.hpp"

#include <vector>

#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"

namespace offblas {

// The data of one trampoline. A trampoline serves either one redirected import slot (GOT entry), or
// one routine that libblastrampoline has looked up with dlsym.
struct Import {
  // Points to the trampoline's Binding, and the trampoline jumps to the address in that Binding's
  // first word. Until the first call it points to `first_call` below instead.
  std::atomic<const void*> target;
  // The address of the assembly that creates the Binding. It stands in for Binding::entry.
  const void* first_call;
  // The redirected import slot, or null for a trampoline that was handed out in answer to dlsym.
  void** slot;
  // The exported entry point that the trampoline stands for.
  const void* stub;
  // The routine's definition in the global symbol scope, offblas aside, when the slot was bound.
  void* global;
  // Set while a thread examines or fills this entry, and for good if the entry has no `slot`.
  std::atomic<bool> is_taken;
  // True if `global` is known to be the routine that the caller would have used, so that the
  // caller's own dependencies need not be searched.
  bool is_settled;
};

static_assert(sizeof(Import) == OFFBLAS_IMPORT_BYTES && offsetof(Import, target) == 0);

extern "C" {
[[gnu::used]] constinit std::array<Import, OFFBLAS_MAX_IMPORTS> offblas_imports{};
[[gnu::visibility("hidden")]] extern const char offblas_trampolines[], offblas_first_call[];
}

namespace {

using ImportSlot = LoadedObject::ImportSlot;

// Set once offblas's constructor has run. Until then the __gmon_start__ hook does nothing.
constinit std::atomic<bool> is_watching_loads = false;
// Where in offblas_imports, modulo its size, the search for a free entry goes on.
constinit std::atomic<std::size_t> next_import = 0;

// The trampolines are 16 bytes of code each, in the same order as the entries of offblas_imports.
void* trampoline_of(const Import& import) {
  return const_cast<char*>(offblas_trampolines) + 16 * (&import - offblas_imports.data());
}

// Returns null for an Import that is unused or has not had its first call.
const Binding* binding_of(const Import& import) {
  const void* target = import.target;
  return target != &import.first_call ? static_cast<const Binding*>(target) : nullptr;
}

// Whether a loaded object still has the entry's import slot pointing at the entry's trampoline.
bool is_in_use(const Import& import) {
  bool holds_trampoline = false;
  LoadedObject::first([&](const LoadedObject& object) {
    if (!object.range().contains(import.slot)) return false;
    object.for_each_import_slot([&](const ImportSlot& slot) {
      holds_trampoline |= slot.address == import.slot && *slot.address == trampoline_of(import);
    });
    return true;
  });
  return holds_trampoline;
}

// Claims an unused trampoline entry, or recycles one whose shared object has been unloaded. Returns
// null if all are in use.
Import* take_import() {
  for (std::size_t tries = 0; tries < offblas_imports.size(); ++tries) {
    Import& import = offblas_imports[next_import++ % offblas_imports.size()];
    if (import.is_taken.exchange(true)) continue;
    if (import.slot == nullptr) return &import;
    if (!is_in_use(import)) {
      if (const std::unique_ptr<const Binding> stale{binding_of(import)}) delete stale->host.blas;
      return &import;
    }
    import.is_taken = false;
  }
  return nullptr;
}

// Claims and fills a trampoline entry, or returns null if none is free. The entry is returned with
// `is_taken` still set, so that no other thread recycles it before its slot has been rewritten.
Import* new_import(void** slot, const void* stub, void* global, bool is_settled) {
  Import* import = take_import();
  if (import == nullptr) return nullptr;
  import->first_call = offblas_first_call;
  import->slot = slot;
  import->stub = stub;
  import->global = global;
  import->is_settled = is_settled;
  import->target = &import->first_call;
  return import;
}

// Creates the Binding of a trampoline at its first call. If two threads race, both use the
// winner's.
const Binding* bind_import(Import& import) {
  const Symbol& symbol = symbol_of(import.stub);
  // Use the global definition recorded when the slot was bound, not the present one. MKL adds
  // itself to the global scope at its first call, and if offblas loaded MKL, no caller expects to
  // reach it.
  void* callers_routine =
      import.is_settled
          ? import.global
          : definition_for(LoadedObject::containing(import.slot).value(), symbol.name,
                           import.global,
                           /*prefers_local=*/!Process::get().settings().host_blas.empty());
  if (const Binding* nested = binding_for_nested_call(callers_routine)) return nested;
  std::unique_ptr<Binding> binding = make_binding(import.stub, callers_routine);
  const void* earlier = &import.first_call;
  if (import.target.compare_exchange_strong(earlier, binding.get())) return binding.release();
  delete binding->host.blas;
  return static_cast<const Binding*>(earlier);
}

// Redirects to trampolines the import slots that the dynamic linker has already pointed at offblas,
// in the object that contains `address`. This runs inside dlopen, where opening another library
// could run that library's constructors too early, so finding the host routine waits for the first
// call.
[[gnu::noinline]] void bind_eager_imports(const void* address, bool is_dispatcher = false) noexcept
    try {
  const auto object = LoadedObject::containing(address);
  if (!object) return;
  forget_callers(object->range());
  intercept_lookups(*object);
  std::vector<void**> slots;
  object->for_each_import_slot([&](const ImportSlot& slot) {
    if (is_stub(*slot.address)) slots.push_back(slot.address);
  });
  if (slots.empty()) return;
  const ThreadStateGuard guard;
  const ForkBarrier barrier;
  for (void** slot : slots) {
    void* global = find_after_offblas(symbol_of(*slot).name);
    const auto definer = LoadedObject::containing(global);
    // A library loaded at program start serves every caller alike, so the slot needs no trampoline.
    if (definer && definer->is_initial() && !is_dispatcher) continue;
    // Keep the defining library loaded, as the dynamic linker would have for this import. Reopening
    // it runs no constructor, because a library in the global scope is already initialised.
    Library::pin(global);
    redirect_slot(*object, slot, *slot, global);
  }
} catch (const std::exception&) {
  // Out of memory. The slots still point at the stubs, and are redirected at their first call.
}

}  // namespace

// A trampoline's assembly calls this at its first call, with the address of its Import::first_call.
extern "C" [[gnu::used]] const Binding* offblas_bind_import(std::byte* first_call) noexcept {
  auto& import = *reinterpret_cast<Import*>(first_call - offsetof(Import, first_call));
  return bind_safely(import.stub, [&] { return bind_import(import); });
}

// offblas defines gprof's hook in order to learn of each shared object that is loaded. The C
// runtime's start-up code in every object calls the hook, if it exists, after relocation and before
// the constructors. Only at that moment is the global symbol scope as the dynamic linker saw it. At
// program start the hook runs before any sanitizer is initialised, so it must not be instrumented.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread", "undefined")]] void
__gmon_start__() {
  if (__atomic_load_n(reinterpret_cast<const bool*>(&is_watching_loads), __ATOMIC_RELAXED))
    bind_eager_imports(__builtin_return_address(0));
}

Import* redirect_slot(const LoadedObject& object, void** slot, const void* stub, void* global,
                      bool is_settled) {
  Import* import = new_import(slot, stub, global, is_settled);
  if (import == nullptr) return nullptr;
  const bool is_redirected = object.rewrite_slot(slot, trampoline_of(*import));
  import->is_taken = false;
  return is_redirected ? import : nullptr;
}

void* trampoline_to(const void* stub, void* routine) {
  for (const Import& import : offblas_imports) {
    if (import.stub == stub && import.global == routine && import.slot == nullptr)
      return trampoline_of(import);
  }
  const Import* import = new_import(nullptr, stub, routine, /*is_settled=*/true);
  return import != nullptr ? trampoline_of(*import) : routine;
}

void update_import_jump_targets() {
  for (const Import& import : offblas_imports) {
    if (const Binding* binding = binding_of(import)) set_jump_targets(*binding);
  }
}

void watch_loads() {
  LoadedObject::note_initial_objects();
  is_watching_loads = true;
  LoadedObject::first(intercept_lookups);
  // A forwarding library (FlexiBLAS or libblastrampoline) may have import slots for BLAS names that
  // it defines itself. Redirect those now. Otherwise, when it calls offblas as its back end through
  // a pointer, that call would be mistaken for one made through such a slot.
  if (void* dispatcher = find_dispatcher()) bind_eager_imports(dispatcher, /*is_dispatcher=*/true);
}

// A lazily bound import slot holds the stub's address only from its first call on, and is
// redirected during that call, so nearly always just one slot holds the stub. If several do, the
// slot of the object that contains the return address is the likeliest source of the call.
const Binding* bind_lazy_imports(const void* stub, const std::optional<LoadedObject>& caller,
                                 bool only_callers) {
  const auto is_importer = [&](const LoadedObject& object) {
    bool holds_stub = false;
    object.for_each_import_slot(
        [&](const ImportSlot& slot) { holds_stub |= *slot.address == stub; });
    return holds_stub && !object.is_offblas() && (!only_callers || object == caller);
  };
  Import* likeliest = nullptr;
  for_each_held_object(is_importer, [&](const LoadedObject& object) {
    object.for_each_import_slot([&](const ImportSlot& slot) {
      if (*slot.address != stub) return;
      Import* import =
          redirect_slot(object, slot.address, stub, find_after_offblas(symbol_of(stub).name));
      if (import != nullptr && (likeliest == nullptr || object == caller)) likeliest = import;
    });
  });
  return likeliest != nullptr ? bind_import(*likeliest) : nullptr;
}

}  // namespace offblas
