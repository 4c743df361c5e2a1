#include "cblas_shim/binding.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>

#include "cblas_shim/imports.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/serial_shares.hpp"
#include "cblas_shim/stubs.hpp"
#include "cblas_shim/vector_calls.hpp"
#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"
#include "system/files.hpp"

namespace offblas {

extern "C" {
[[gnu::used]] constinit thread_local const Binding* offblas_binding = nullptr;
}

namespace {

// The binding for a single call whose destination is not to be remembered. Each thread has just
// one, because a library loaded by dlopen may use only a little static thread-local storage.
constinit thread_local Binding transient_binding;

// Returns a binding that sends only the current call to `routine`. Reusing the thread's one
// temporary binding is safe, since the stub reads it before the thread can make another call.
const Binding* one_call_binding(const void* routine) {
  transient_binding.entry = routine;
  return &transient_binding;
}

// The head of the list of all bindings that are chosen by return address, whatever their name.
constinit std::atomic<Binding*> all_bindings = nullptr;

// Adds `binding` to the front of a lock-free list, whose elements are linked by the member `link`.
void push(std::atomic<Binding*>& list, Binding* Binding::*link, Binding* binding) {
  binding->*link = list;
  while (!list.compare_exchange_weak(binding->*link, binding)) {
  }
}

// Creates the binding of `stub` for a caller that would have reached `callers_routine`, and makes
// it serve all later calls whose return address lies within `callers`.
const Binding* bind_range(const void* stub, void* callers_routine, AddressRange callers) {
  if (const Binding* nested = binding_for_nested_call(callers_routine)) return nested;
  Binding* binding = make_binding(stub, callers_routine).release();
  binding->callers_begin = callers.begin;
  binding->callers_size = callers.size;
  push(all_bindings, &Binding::next_of_all, binding);
  push(symbol_of(stub).bindings, &Binding::next, binding);
  return binding;
}

// For a caller that reached offblas through a function pointer, returns the routine that dlsym
// would have given it without offblas, or null.
void* definition_via_dlsym(const Symbol& symbol, const LoadedObject& caller) {
  // If a global lookup of the name does not find offblas, the caller must have opened offblas
  // explicitly, as its BLAS library, and has no other definition of its own.
  if (!Library::named("").value().leads_to_offblas(symbol.name)) return nullptr;
  return definition_for(caller, symbol.name, find_after_offblas(symbol.name),
                        /*prefers_local=*/!Process::get().settings().host_blas.empty());
}

// Finds or creates the binding for a call of `stub` whose return address matches no binding yet.
const Binding* bind_caller(const void* stub, const void* return_address) {
  const Symbol& symbol = symbol_of(stub);
  // Another library's constructor may call BLAS before offblas's constructor has recorded which
  // libraries were loaded at program start.
  LoadedObject::note_initial_objects();
  if (void* common = definition_for_all(symbol.name))
    return bind_range(stub, common, {0, UINTPTR_MAX});
  const auto caller = LoadedObject::containing(return_address);
  // If the caller defines the very name that it calls, it is a forwarding library such as FlexiBLAS
  // with offblas as its back end. Calling its definition would only lead back here.
  const auto own_definitions = caller ? Library::named(caller->path()) : std::nullopt;
  void* namesake = own_definitions ? own_definitions->find(symbol.name) : nullptr;
  const bool defines_it =
      caller && caller->range().contains(namesake) && !fortran_name_of_alias(symbol.name);
  if (const Binding* imported = bind_lazy_imports(stub, caller, /*only_callers=*/defines_it))
    return imported;
  // If offblas's own test call of a host routine has come back to offblas, just return zero.
  if (is_call_from_own_abi_probe(symbol.name))
    return one_call_binding(reinterpret_cast<void*>(+[] { return 0; }));

  if (caller) note_if_dispatcher(*caller);
  // No forwarding library has LINPACK. R calls its own routines through a table of their addresses.
  void* callers_routine = defines_it ? (symbol.service == Service::linpack ? namesake : nullptr)
                          : caller   ? definition_via_dlsym(symbol, *caller)
                                     : find_after_offblas(symbol.name);
  if (!caller) Library::pin(callers_routine);
  // JIT-compiled code belongs to no shared object, so bind the 4 KiB page around the return
  // address.
  const AddressRange page{reinterpret_cast<std::uintptr_t>(return_address) & ~std::uintptr_t{0xfff},
                          0x1000};
  return bind_range(stub, callers_routine, caller ? caller->range() : page);
}

// Returns a binding for one call when memory has run out during the normal lookup. The call goes to
// the next definition of the name, or else to offblas's own plain loops.
const Binding* emergency_binding(const void* stub) {
  const Symbol& symbol = symbol_of(stub);
  if (void* next = dlsym(RTLD_NEXT, symbol.name)) return one_call_binding(next);
  if (symbol.service != Service::blas && symbol.service != Service::supplies)
    end_program(symbol.name, "there is no memory to look for a host library");
  // A default HostBlas computes with plain loops, which need no heap memory. It lives in static
  // storage and is never destroyed, since other threads may still call BLAS while the process
  // exits.
  alignas(HostBlas) static std::array<std::byte, sizeof(HostBlas)> storage;
  static const HostBlas* const plain_loops = new (storage.data()) HostBlas();
  transient_binding.host = {.abi = {.wide_integers = std::strstr(symbol.name, "64") != nullptr},
                            .blas = plain_loops};
  return one_call_binding(body_of(stub));
}

}  // namespace

// The stubs' assembly calls this when no binding matches a call's return address, and then jumps to
// the entry of the binding returned.
extern "C" [[gnu::used]] const Binding* offblas_bind_caller(const void* stub,
                                                            const void* return_address) noexcept {
  return bind_safely(stub, [=] { return bind_caller(stub, return_address); });
}

const Binding* bind_safely(const void* stub, const std::function<const Binding*()>& bind) noexcept {
  const ThreadStateGuard guard;
  try {
    const ForkBarrier barrier;
    return bind();
  } catch (const std::exception&) {
    return emergency_binding(stub);
  }
}

std::unique_ptr<Binding> make_binding(const void* stub, void* callers_routine) {
  const Symbol& symbol = symbol_of(stub);
  const Process& process = Process::get();
  auto binding = std::make_unique<Binding>();
  {
    const InsideHostBlas inside;
    const Inside<CallContext::host_search> searching;
    binding->host = resolve(symbol.name, callers_routine, process.settings(), symbol.service,
                            symbol.lapack_routines);
  }
  const Resolution& host = binding->host;
  if (host.routine == nullptr && symbol.service == Service::linpack)
    end_program(symbol.name, "no library has it; link your LINPACK before offblas");
  if (host.routine == nullptr && host.blas == nullptr) {
    end_program(symbol.name,
                host.abi.wide_integers
                    ? "no host library has it; install OpenBLAS with 64-bit integers or set "
                      "OFFBLAS_HOST_BLAS"
                    : "no host library has it; install OpenBLAS or set OFFBLAS_HOST_BLAS");
  }
  binding->stub = stub;
  const void* stand_in = serial_stand_in(*binding);
  binding->vector_routine = stand_in != nullptr ? stand_in : host.routine;
  set_jump_targets(*binding);
  return binding;
}

void set_jump_targets(const Binding& binding) {
  Process& process = Process::get();
  const Resolution& host = binding.host;
  const Service service = symbol_of(binding.stub).service;
  const bool is_reported = process.report().is_on();
  const bool is_recorded = is_reported || process.settings().log.shows_calls();
  const bool has_body = host.blas != nullptr || (service == Service::times && is_recorded);
  // A call reaches its stand-in by way of the counter, which counts nothing without a report.
  const bool has_stand_in = binding.vector_routine != host.routine;
  const bool has_counter =
      !has_body && (is_reported || has_stand_in) && prepare_to_count_vector_calls(binding);
  const bool begins_with_length = has_counter && binding.signature.load().first_size == 0;
  const void* counting = begins_with_length ? offblas_to_counter_with_length : offblas_to_counter;
  binding.entry = has_body       ? body_of(binding.stub)
                  : !has_counter ? static_cast<const void*>(host.routine)
                  : is_reported  ? counting
                                 : entry_before_stand_in(binding);
  // Small calls may skip offblas unless they must be reported, logged or forced onto the device.
  // Short ?copy calls always may.
  const bool allows_short_cut =
      service == Service::spreads || (!is_recorded && process.mode() != Mode::device);
  binding.short_cut = allows_short_cut ? host.routine : nullptr;
  binding.calls_decoded = 0;
}

void update_all_jump_targets() {
  for (const Binding* each = all_bindings; each != nullptr; each = each->next_of_all)
    set_jump_targets(*each);
  update_import_jump_targets();
}

const Binding* binding_for_nested_call(void* callers_routine) {
  const bool is_nested = Inside<CallContext::host_search>::now();
  return is_nested && callers_routine != nullptr ? one_call_binding(callers_routine) : nullptr;
}

const void* stub_named(const char* name) {
  // Every BLAS and LAPACK name of interest starts with one of these letters, so most symbols need
  // no dlsym.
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

void forget_callers(const AddressRange& range) {
  for (Binding* each = all_bindings; each != nullptr; each = each->next_of_all) {
    if (each->callers_begin != 0 && each->callers_begin < range.begin + range.size &&
        range.begin < each->callers_begin + each->callers_size)
      each->callers_size = 0;
  }
}

void end_program(const char* symbol, const char* cause) {
  std::array<char, 256> line{};
  std::snprintf(line.data(), line.size(), "offblas: cannot compute %s: %s\n", symbol, cause);
  write_whole(STDERR_FILENO, line.data());
  _exit(127);
}

}  // namespace offblas
