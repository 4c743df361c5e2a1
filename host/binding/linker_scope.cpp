#include "host/binding/linker_scope.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace offblas {
namespace {

// Of libblastrampoline and FlexiBLAS. Their back end can change at any time, and may become
// offblas.
constexpr std::array kDispatcherSymbols{"lbt_forward", "flexiblas_switch"};

// For each of those dispatchers, whether it has called offblas as a back end.
constinit std::array<std::atomic<bool>, kDispatcherSymbols.size()> has_called_offblas{};

bool is_in_a_dispatcher(void* definition) {
  const auto library = Library::containing(definition);
  return library && std::ranges::any_of(kDispatcherSymbols, [&](const char* symbol) {
           return library->find(symbol) != nullptr;
         });
}

bool is_initial(void* definition) {
  const auto object = LoadedObject::containing(definition);
  return object && object->is_initial();
}

// Such code expects our convention, whichever BLAS may be loaded later.
bool is_linked_with_offblas(const LoadedObject& root, const Library& scope,
                            const std::string& symbol) {
  if (*root.path() != '\0') return scope.leads_to_offblas(symbol);
  // The program's scope also holds the preloads.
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
  Library::pin(global);  // It may have come by the same dlopen as offblas.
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
  // The importer keeps its own dependencies loaded. A reference of ours would outlive it.
  const auto own = Library::named(importer.path());
  if (chosen != nullptr && (!own || own->find(symbol) != chosen)) Library::pin(chosen);
  return chosen;
}

}  // namespace offblas
