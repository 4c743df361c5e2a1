#include "cblas_shim/imports.hpp"

#include <vector>

#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"

namespace offblas {

// One slot that has been redirected.
struct Import {
  std::atomic<const void*> target;  // Its Binding; or itself, until the first call.
  const void* first_call;           // Where a Binding has its entry.
  void** slot;
  const void* stub;
  void* global;  // The definition that the global scope had when the slot was bound.
  std::atomic<bool> is_taken;
};

static_assert(sizeof(Import) == OFFBLAS_IMPORT_BYTES && offsetof(Import, target) == 0);

extern "C" {
[[gnu::used]] constinit std::array<Import, OFFBLAS_MAX_IMPORTS> offblas_imports{};
[[gnu::visibility("hidden")]] extern const char offblas_trampolines[], offblas_first_call[];
}

namespace {

constinit std::atomic<bool> is_watching_loads = false;
constinit std::atomic<std::size_t> imports_made = 0;

void* trampoline_of(const Import& import) {
  return const_cast<char*>(offblas_trampolines) + 16 * (&import - offblas_imports.data());
}

bool is_in_use(const Import& import) {
  bool holds_trampoline = false;
  LoadedObject::first([&](const LoadedObject& object) {
    if (!object.range().contains(import.slot)) return false;
    object.for_each_import_slot([&](void** slot) {
      holds_trampoline |= slot == import.slot && *slot == trampoline_of(import);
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

// Null if the slot must stay as it is. Its calls are then known by their return address.
Import* redirect(const LoadedObject& object, void** slot, const void* stub, void* global) {
  Import* import = take_import();
  if (import == nullptr) return nullptr;
  import->first_call = offblas_first_call;
  import->slot = slot;
  import->stub = stub;
  import->global = global;
  import->target = &import->first_call;
  const bool is_redirected = object.rewrite_slot(slot, trampoline_of(*import));
  import->is_taken = false;
  return is_redirected ? import : nullptr;
}

const Binding* bind(Import& import) {
  const Symbol& symbol = symbol_of(import.stub);
  // MKL makes itself global when it is first called. If we loaded it, no caller counts on that.
  void* own = definition_for(LoadedObject::containing(import.slot).value(), symbol.name,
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
  std::vector<void**> slots;
  object->for_each_import_slot([&](void** slot) {
    if (is_stub(*slot)) slots.push_back(slot);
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

void watch_loads() {
  LoadedObject::note_initial_objects();
  is_watching_loads = true;
  // A dispatcher may hold the addresses of its own names. Left to the first call, those slots would
  // be taken for the way by which a call to its back end has come.
  if (void* dispatcher = find_dispatcher()) bind_eager_imports(dispatcher, /*is_dispatcher=*/true);
}

// A slot that is bound lazily holds the stub only from its first call on, so it is nearly always
// the only one. If there are several, that of the calling object is the likeliest.
const Binding* bind_lazy_imports(const void* stub, const std::optional<LoadedObject>& caller,
                                 bool only_callers) {
  std::vector<std::string> importers;
  LoadedObject::first([&](const LoadedObject& object) {
    bool holds_stub = false;
    object.for_each_import_slot([&](void** slot) { holds_stub |= *slot == stub; });
    if (holds_stub && !object.is_offblas() && (!only_callers || object == caller))
      importers.emplace_back(object.path());
    return false;
  });
  Import* likeliest = nullptr;
  for (const std::string& path : importers) {
    // This waits for another thread that is still loading it, and keeps it from being unloaded.
    const auto reference = Library::named(path);
    const auto object =
        LoadedObject::first([&](const LoadedObject& each) { return path == each.path(); });
    if (!reference || !object) continue;
    object->for_each_import_slot([&](void** slot) {
      if (*slot != stub) return;
      Import* import = redirect(*object, slot, stub, find_after_offblas(symbol_of(stub).name));
      if (import != nullptr && (likeliest == nullptr || object == caller)) likeliest = import;
    });
  }
  return likeliest != nullptr ? bind(*likeliest) : nullptr;
}

}  // namespace offblas
