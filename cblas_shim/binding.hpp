#pragma once

#include <atomic>

#include "host/binding/finder.hpp"
#include "host/binding/loaded_object.hpp"

// Which library a call belongs to depends on who makes it: NumPy and SciPy may each have their own.
//
// - If a library that came with the program has the name, it serves every caller.
// - Otherwise each importing object's slot is pointed at a trampoline of its own: see imports.hpp.
// - A caller that got the address from dlsym has no slot, and is known by its return address.

namespace offblas {

// What counting must know of a call that it does not decode.
struct alignas(8) CountedSignature {
  std::uint16_t routine;
  std::uint8_t first_size, sizes;  // Among the arguments, from zero.
  bool by_address;
};

// Where some calls of one name go. The assembly of stubs.hpp reads it.
struct Binding {
  mutable std::atomic<const void*> entry =
      nullptr;  // The host's routine, or else the symbol's body.
  // Where small calls jump, if anywhere: the host's routine, or the way to `counter`.
  mutable std::atomic<const void*> short_cut = nullptr;
  Binding* next = nullptr;
  std::uintptr_t callers_begin = 0;
  std::atomic<std::uintptr_t> callers_size = 0;  // Zero once the calling object has been unloaded.
  mutable std::atomic<const void*> counter = nullptr;  // See counted_call.hpp.
  mutable std::atomic<CountedSignature> signature{};
  mutable std::atomic<std::uint16_t> calls_decoded = 0;
  const void* stub = nullptr;
  Resolution host{};
};

// One exported name.
struct Symbol {
  const char* name;
  Service service = Service::forwards;
  std::atomic<Binding*> bindings = nullptr;  // By return address. Never freed.
  const char* lapack_routines = "";          // Those of the host that its recovery calls.
};

// The assembly leaves the binding of a call here for the body's C++.
extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local const Binding* offblas_binding;

// The binding for calls whose caller would have reached `own`, which may be null. Ends the program
// if nothing can compute them. Takes no lock: loading a library runs its constructors, which may
// call BLAS.
std::unique_ptr<Binding> make_binding(const Symbol& symbol, const void* stub, void* own);

// Sets the ways of a binding, or of all that go by return address, for the process's present mode
// and whether it counts.
void route(const Binding& binding);
void route_callers();

// Finding a routine calls it, and it may call others through us. Such a call is sent straight to
// `own`, and leaves no trace. Null for any other call.
const Binding* binding_for_nested_call(void* own);

// Our stub of that name, or null.
const void* stub_named(const char* name);

// Where a call goes if there is no memory to find out.
const Binding* emergency_binding(const Symbol& symbol, const void* stub);

// An object has been loaded here, so what was known of these addresses is stale.
void forget_callers(const AddressRange& range);

// As an unresolved symbol would. Nothing else keeps a call from seeming to have worked.
[[noreturn]] void end_program(const char* symbol, const char* cause);

}  // namespace offblas
