#include "cblas_shim/binding.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>

#include "cblas_shim/imports.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"
#include "system/files.hpp"

namespace offblas {

extern "C" {
[[gnu::used]] constinit thread_local const Binding* offblas_binding = nullptr;
}

namespace {

constinit thread_local int bindings_under_way = 0;

// For one call that is not bound for good. A library that dlopen brings gets little thread-local
// storage, so one serves all purposes.
constinit thread_local Binding transient_binding;

// The assembly is done with it before the thread can make another call.
const Binding* passing_binding(const void* routine) {
  transient_binding.entry = routine;
  return &transient_binding;
}

// All bindings that go by return address.
struct CallerRecord {
  Binding* binding;
  CallerRecord* next;
};

constinit std::atomic<CallerRecord*> caller_records = nullptr;

template <class Node>
Node* push(std::atomic<Node*>& list, Node* node) {
  node->next = list;
  while (!list.compare_exchange_weak(node->next, node)) {
  }
  return node;
}

const Binding* publish(Symbol& symbol, std::unique_ptr<Binding> binding, AddressRange callers) {
  binding->callers_begin = callers.begin;
  binding->callers_size = callers.size;
  push(caller_records, new CallerRecord{binding.get(), nullptr});
  return push(symbol.bindings, binding.release());
}

// What dlsym would have given this code.
void* definition_for_pointer(const Symbol& symbol, const LoadedObject& caller) {
  // If the global scope does not lead to us, we were asked for by a handle: as a BLAS of our own.
  if (!Library::named("").value().leads_to_offblas(symbol.name)) return nullptr;
  return definition_for(caller, symbol.name, find_after_offblas(symbol.name),
                        !Process::get().settings().host_blas.empty());
}

const Binding* bind_caller(const void* stub, const void* return_address) {
  Symbol& symbol = symbol_of(stub);
  LoadedObject::note_initial_objects();  // Another library's constructor may call before ours.
  if (void* common = definition_for_all(symbol.name)) {
    if (const Binding* nested = binding_for_nested_call(common)) return nested;
    return publish(symbol, make_binding(symbol, stub, common), {0, UINTPTR_MAX});
  }
  const auto caller = LoadedObject::containing(return_address);
  // A dispatcher that calls a name which it defines itself has offblas as its back end.
  const auto own_definitions = caller ? Library::named(caller->path()) : std::nullopt;
  void* namesake = own_definitions ? own_definitions->find(symbol.name) : nullptr;
  const bool defines_it =
      caller && caller->range().contains(namesake) && !fortran_name_of_alias(symbol.name);
  if (const Binding* imported = bind_lazy_imports(stub, caller, /*only_callers=*/defines_it))
    return imported;
  if (is_echo_of_probe(symbol.name))
    return passing_binding(reinterpret_cast<void*>(+[] { return 0; }));

  if (caller) note_if_dispatcher(*caller);
  void* own = defines_it ? nullptr
              : caller   ? definition_for_pointer(symbol, *caller)
                         : find_after_offblas(symbol.name);
  if (const Binding* nested = binding_for_nested_call(own)) return nested;
  if (!caller) Library::pin(own);
  // Generated code belongs to no object; its page stands in for one.
  const AddressRange page{reinterpret_cast<std::uintptr_t>(return_address) & ~std::uintptr_t{0xfff},
                          0x1000};
  return publish(symbol, make_binding(symbol, stub, own), caller ? caller->range() : page);
}

}  // namespace

extern "C" [[gnu::used]] const Binding* offblas_bind_caller(const void* stub,
                                                            const void* return_address) noexcept {
  const ThreadStateGuard guard;
  try {
    const ForkBarrier barrier;
    return bind_caller(stub, return_address);
  } catch (const std::exception&) {
    return emergency_binding(symbol_of(stub), stub);
  }
}

std::unique_ptr<Binding> make_binding(const Symbol& symbol, const void* stub, void* own) {
  const Process& process = Process::get();
  auto binding = std::make_unique<Binding>();
  {
    const InsideHostBlas inside;
    ++bindings_under_way;
    const ScopeExit done([](void*) { --bindings_under_way; }, nullptr);
    binding->host =
        resolve(symbol.name, own, process.settings(), symbol.service, symbol.lapack_routines);
  }
  const Resolution& host = binding->host;
  if (host.routine == nullptr && host.blas == nullptr) {
    end_program(symbol.name,
                host.abi.wide_integers
                    ? "no host library has it; install OpenBLAS with 64-bit integers or set "
                      "OFFBLAS_HOST_BLAS"
                    : "no host library has it; install OpenBLAS or set OFFBLAS_HOST_BLAS");
  }
  binding->stub = stub;
  route(*binding);
  return binding;
}

void route(const Binding& binding) {
  Process& process = Process::get();
  const Resolution& host = binding.host;
  const Service service = symbol_of(binding.stub).service;
  const bool is_watched = process.report().is_on() || process.settings().log.shows_calls();
  const bool has_body = host.blas != nullptr || (service == Service::times && is_watched);
  binding.entry = has_body ? body_of(binding.stub) : host.routine;
  const bool jumps = service == Service::spreads || (!is_watched && process.mode() != Mode::device);
  binding.short_cut = jumps ? host.routine : nullptr;
  binding.calls_decoded = 0;
}

void route_callers() {
  for (const CallerRecord* record = caller_records; record != nullptr; record = record->next)
    route(*record->binding);
}

const Binding* binding_for_nested_call(void* own) {
  return bindings_under_way > 0 && own != nullptr ? passing_binding(own) : nullptr;
}

const void* stub_named(const char* name) {
  if (std::strchr("sdcziSDCZlL", name[0]) == nullptr) return nullptr;
  static constinit std::atomic<void*> own_handle = nullptr;
  if (own_handle == nullptr) {
    own_handle = dlopen(LoadedObject::containing(__start_offblas_stubs).value().path(),
                        RTLD_LAZY | RTLD_NOLOAD);
  }
  const void* found = dlsym(own_handle, name);
  if (found == nullptr) dlerror();
  return is_stub(found) ? found : nullptr;
}

const Binding* emergency_binding(const Symbol& symbol, const void* stub) {
  if (void* next = dlsym(RTLD_NEXT, symbol.name)) return passing_binding(next);
  if (symbol.service != Service::blas && symbol.service != Service::supplies)
    end_program(symbol.name, "there is no memory to look for a host library");
  // Plain loops need none.
  static const NeverDestroyed<HostBlas> loops;
  transient_binding.host = {
      nullptr, {std::strstr(symbol.name, "64") != nullptr}, false, &loops.value};
  return passing_binding(body_of(stub));
}

void forget_callers(const AddressRange& range) {
  for (const CallerRecord* record = caller_records; record != nullptr; record = record->next) {
    Binding& binding = *record->binding;
    if (binding.callers_begin != 0 && binding.callers_begin < range.begin + range.size &&
        range.begin < binding.callers_begin + binding.callers_size)
      binding.callers_size = 0;
  }
}

void end_program(const char* symbol, const char* cause) {
  std::array<char, 256> line{};
  std::snprintf(line.data(), line.size(), "offblas: cannot compute %s: %s\n", symbol, cause);
  write_whole(STDERR_FILENO, line.data());
  _exit(127);
}

}  // namespace offblas
