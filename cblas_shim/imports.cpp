#include "cblas_shim/imports.hpp"

#include <vector>

#include "cblas_shim/blastrampoline.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"

namespace offblas {

// One slot that has been redirected, or else one routine that a dispatcher has looked up.
struct Import {
  std::atomic<const void*> target;  // Its Binding; or itself, until the first call.
  const void* first_call;           // Where a Binding has its entry.
  void** slot;
  const void* stub;
  void* global;  // The definition that the global scope had when the slot was bound.
  std::atomic<bool> is_taken;
  bool is_settled;  // `global` is the very routine that the caller had.
};

static_assert(sizeof(Import) == OFFBLAS_IMPORT_BYTES && offsetof(Import, target) == 0);

extern "C" {
[[gnu::used]] constinit std::array<Import, OFFBLAS_MAX_IMPORTS> offblas_imports{};
[[gnu::visibility("hidden")]] extern const char offblas_trampolines[], offblas_first_call[];
}

namespace {

using ImportSlot = LoadedObject::ImportSlot;

constinit std::atomic<bool> is_watching_loads = false;
constinit std::atomic<std::size_t> imports_made = 0;

void* trampoline_of(const Import& import) {
  return const_cast<char*>(offblas_trampolines) + 16 * (&import - offblas_imports.data());
}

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

// Takes a fresh one, or else that of an object which has been unloaded.
Import* take_import() {
  for (std::size_t tries = 0; tries < offblas_imports.size(); ++tries) {
    Import& import = offblas_imports[imports_made++ % offblas_imports.size()];
    if (import.is_taken.exchange(true)) continue;
    if (import.slot == nullptr) return &import;
    if (!is_in_use(import)) {
      if (import.target != &import.first_call) {
        const std::unique_ptr<const Binding> stale(
            static_cast<const Binding*>(import.target.load()));
        delete stale->host.blas;
      }
      return &import;
    }
    import.is_taken = false;
  }
  return nullptr;
}

// It is still taken.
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

// Null if the slot must stay as it is. Its calls are then known by their return address.
Import* redirect(const LoadedObject& object, void** slot, const void* stub, void* global,
                 bool is_settled = false) {
  Import* import = new_import(slot, stub, global, is_settled);
  if (import == nullptr) return nullptr;
  const bool is_redirected = object.rewrite_slot(slot, trampoline_of(*import));
  import->is_taken = false;
  return is_redirected ? import : nullptr;
}

const Binding* bind(Import& import) {
  const Symbol& symbol = symbol_of(import.stub);
  // MKL makes itself global when it is first called. If we loaded it, no caller counts on that.
  void* own = import.is_settled
                  ? import.global
                  : definition_for(LoadedObject::containing(import.slot).value(), symbol.name,
                                   import.global, !Process::get().settings().host_blas.empty());
  if (const Binding* nested = binding_for_nested_call(own)) return nested;
  std::unique_ptr<Binding> binding = make_binding(symbol, import.stub, own);
  const void* earlier = &import.first_call;
  if (import.target.compare_exchange_strong(earlier, binding.get())) return binding.release();
  delete binding->host.blas;
  return static_cast<const Binding*>(earlier);
}

// It runs inside dlopen, where opening another object could start that one's constructors early.
// The part that can wait is left to the first call.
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
    if (definer && definer->is_initial() && !is_dispatcher) continue;
    Library::pin(global);  // As the linker would have. It has been initialised, being global.
    redirect(*object, slot, *slot, global);
  }
} catch (const std::exception&) {
  // Out of memory. The first call will try again.
}

}  // namespace

extern "C" [[gnu::used]] const Binding* offblas_bind_import(std::byte* first_call) noexcept {
  auto& import = *reinterpret_cast<Import*>(first_call - offsetof(Import, first_call));
  const ThreadStateGuard guard;
  try {
    const ForkBarrier barrier;
    return bind(import);
  } catch (const std::exception&) {
    return emergency_binding(symbol_of(import.stub), import.stub);
  }
}

// The C runtime's start-up code in every shared object calls this hook for gprof, if it exists:
// after the object has been relocated, and before its constructors. That is the only moment at
// which the global scope is as the linker saw it. At the program's start it comes before any
// sanitizer.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread", "undefined")]] void
__gmon_start__() {
  if (__atomic_load_n(reinterpret_cast<const bool*>(&is_watching_loads), __ATOMIC_RELAXED))
    bind_eager_imports(__builtin_return_address(0));
}

void adopt_slot(const LoadedObject& object, void** slot, const void* stub, void* routine,
                bool is_settled) {
  redirect(object, slot, stub, routine, is_settled);
}

void* trampoline_to(const void* stub, void* routine) {
  for (const Import& import : offblas_imports) {
    if (import.stub == stub && import.global == routine && import.slot == nullptr)
      return trampoline_of(import);
  }
  const Import* import = new_import(nullptr, stub, routine, /*is_settled=*/true);
  return import != nullptr ? trampoline_of(*import) : routine;
}

void route_imports() {
  for (Import& import : offblas_imports) {
    const void* target = import.target;
    if (target != nullptr && target != &import.first_call)
      route(*static_cast<const Binding*>(target));
  }
}

void watch_loads() {
  LoadedObject::note_initial_objects();
  is_watching_loads = true;
  LoadedObject::first([](const LoadedObject& object) { return intercept_lookups(object); });
  // A dispatcher may hold the addresses of its own names. Left to the first call, those slots would
  // be taken for the way by which a call to its back end has come.
  if (void* dispatcher = find_dispatcher()) bind_eager_imports(dispatcher, /*is_dispatcher=*/true);
}

// A slot that is bound lazily holds the stub only from its first call on, so it is nearly always
// the only one. If there are several, that of the calling object is the likeliest.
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
          redirect(object, slot.address, stub, find_after_offblas(symbol_of(stub).name));
      if (import != nullptr && (likeliest == nullptr || object == caller)) likeliest = import;
    });
  });
  return likeliest != nullptr ? bind(*likeliest) : nullptr;
}

}  // namespace offblas
