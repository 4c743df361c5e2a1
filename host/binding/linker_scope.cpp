#include "host/binding/linker_scope.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace offblas {
namespace {

// Symbols that identify libblastrampoline and FlexiBLAS. These dispatcher libraries forward BLAS
// calls to a back end, which can change at any time and may be offblas itself.
constexpr std::array kDispatcherSymbols{"lbt_forward", "flexiblas_switch"};

// For each library in kDispatcherSymbols, whether it has called offblas as its back end.
constinit std::array<std::atomic<bool>, kDispatcherSymbols.size()> has_called_offblas{};

// Whether a routine is in libblastrampoline or FlexiBLAS, or in a library that depends on one.
bool is_in_a_dispatcher(void* definition) {
  const auto library = Library::containing(definition);
  return library && std::ranges::any_of(kDispatcherSymbols, [&](const char* symbol) {
           return library->find(symbol) != nullptr;
         });
}

// Whether a routine is in an object that was loaded at program start or together with offblas.
bool is_initial(void* definition) {
  const auto object = LoadedObject::containing(definition);
  return object && object->is_initial();
}

// Whether the program or dlopened library `root` was linked against offblas as its BLAS. Such code
// expects offblas's calling convention, whichever other BLAS may be loaded later.
bool is_linked_with_offblas(const LoadedObject& root, const Library& scope,
                            const std::string& symbol) {
  if (*root.path() != '\0') return scope.leads_to_offblas(symbol);
  // A lookup in the main program would also find a preloaded offblas. So test instead whether
  // offblas was loaded as a dependency of the program.
  return LoadedObject::containing(reinterpret_cast<void*>(&is_initial))->root() == root;
}

}  // namespace

void* find_dispatcher() {
  for (const char* symbol : kDispatcherSymbols) {
    if (void* found = find_after_offblas(symbol)) return found;
  }
  return nullptr;
}

void note_if_dispatcher(const LoadedObject& caller) {
  const auto library = Library::named(caller.path());
  for (std::size_t i = 0; library && i < kDispatcherSymbols.size(); ++i) {
    if (caller.range().contains(library->find(kDispatcherSymbols[i]))) has_called_offblas[i] = true;
  }
}

bool has_offblas_as_back_end(const Library& library) {
  for (std::size_t i = 0; i < kDispatcherSymbols.size(); ++i) {
    if (has_called_offblas[i] && library.find(kDispatcherSymbols[i]) != nullptr) return true;
  }
  return false;
}

void* definition_for_all(const std::string& symbol) {
  void* global = find_after_offblas(symbol);
  if (!is_initial(global) || is_in_a_dispatcher(global)) return nullptr;
  // The library may have been loaded by the same dlopen as offblas, and could then be unloaded.
  Library::pin(global);
  return global;
}

void* definition_for(const LoadedObject& importer, const std::string& symbol, void* global,
                     bool prefers_local) {
  if (is_initial(global)) return global;
  const LoadedObject root = importer.root();
  const auto scope = Library::named(root.path());
  if (!scope || is_linked_with_offblas(root, *scope, symbol)) return nullptr;
  void* local = scope->find(symbol);
  void* chosen = global == nullptr || (prefers_local && local != nullptr) ? local : global;
  // Pin the chosen library only if it is not a dependency of the importer. A dependency stays
  // loaded as long as the importer does, and pinning it would keep it loaded after that too.
  const auto own = Library::named(importer.path());
  if (chosen != nullptr && (!own || own->find(symbol) != chosen)) Library::pin(chosen);
  return chosen;
}

}  // namespace offblas
