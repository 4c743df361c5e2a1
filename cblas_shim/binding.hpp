#pragma once

#include <atomic>

#include "host/binding/finder.hpp"
#include "host/binding/loaded_object.hpp"

// Finds the host BLAS that belongs to each caller. One process may hold several BLAS libraries
// (NumPy and SciPy may each ship their own), so a call that stays on the CPU must go to the library
// that its caller would have reached without offblas.
//
// - If a library loaded at program start defines the name, that library serves every caller.
// - Otherwise each calling object's import slot (GOT entry) is pointed at a trampoline of its own,
//   which identifies the caller: see imports.hpp.
// - A caller that got the function's address from dlsym has no import slot, and is identified by
//   its return address.

namespace offblas {

// Says where the matrix sizes are among a routine's raw arguments, so that a small call can be
// counted for the report without being decoded. It fits in one atomic word.
struct alignas(8) CountedSignature {
  // The routine's index in kRoutineNames.
  std::uint16_t routine;
  // The zero-based position of the first size argument, and how many size arguments follow in a
  // row.
  std::uint8_t first_size, sizes;
  // True if the sizes are passed by address, as in Fortran, and false if by value.
  bool by_address;
  // The zero-based position of the `lwork` argument, or zero if the routine has none.
  std::uint8_t lwork;
};

// Says where the calls of one exported name go, for one caller or group of callers. The assembly in
// stubs.hpp, stubs.cpp and short_cut.hpp reads the first fields at fixed byte offsets.
struct Binding {
  // The address to which the exported stub jumps: the host BLAS's routine if the name is only
  // forwarded (by way of `counter`, if it is counted), or else offblas's own code for the name (the
  // stub's "body").
  mutable std::atomic<const void*> entry = nullptr;
  // The address to which calls too small for a GPU jump, without being decoded: the host BLAS's
  // routine, or assembly that goes on to `counter`. Null makes every call take the full path.
  mutable std::atomic<const void*> short_cut = nullptr;
  // The next binding of the same exported name, in the list that is searched by return address.
  Binding* next = nullptr;
  // The lowest return address that this binding serves.
  std::uintptr_t callers_begin = 0;
  // The length in bytes of the range of return addresses served. It is set to zero once the calling
  // object has been unloaded, so that the binding matches no more calls.
  std::atomic<std::uintptr_t> callers_size = 0;
  // The function that counts a small call for the report and forwards it: see counted_call.hpp.
  mutable std::atomic<const void*> counter = nullptr;
  // Tells `counter` which routine was called and where its size arguments are.
  mutable std::atomic<CountedSignature> signature{};
  // The assembly counts a call of up to this many multiply-adds by itself: see brief_calls.hpp.
  mutable std::atomic<std::uint64_t> brief_terms = 0;
  // The host BLAS's routine for this caller, and its calling convention.
  Resolution host{};
  // How many calls have taken the full path. Only after the first few hundred, which give the
  // report its sample of shapes, may small calls be counted without decoding.
  mutable std::atomic<std::uint16_t> calls_decoded = 0;
  // How many small calls have been timed, up to a cap, and whether the host's routine has called
  // back into offblas during one. consider_brief_calls sets `brief_terms` from these two.
  mutable std::atomic<std::uint16_t> samples = 0;
  mutable std::atomic<bool> makes_nested_calls = false;
  // The next binding of any name, in the list of all that are chosen by return address.
  Binding* next_of_all = nullptr;
  // The exported entry point whose calls this binding serves.
  const void* stub = nullptr;
  // What `counter` calls for a vector routine: the host's routine, or the stand-in for it from
  // serial_shares.hpp.
  const void* vector_routine = nullptr;
};

// Describes one exported function name, such as dgemm_ or cblas_dgemm.
struct Symbol {
  const char* name;
  // Whether calls of this name are only forwarded, timed, or candidates for the GPU.
  Service service = Service::forwards;
  // The head of the list of bindings that are chosen by return address. They are never freed.
  std::atomic<Binding*> bindings = nullptr;
  // The host LAPACK routines, separated by blanks, that are needed to finish a call of this name on
  // the CPU after a GPU fault.
  const char* lapack_routines = "";
};

// The binding of the current call. A stub's assembly stores it here just before it jumps to the C++
// entry point, whose parameter list is that of the BLAS routine and has no room for it.
extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local const Binding* offblas_binding;

// Creates the binding for a caller that would have reached `callers_routine` (possibly null)
// without offblas. Ends the program if no library can compute the routine. No lock is held, because
// loading a host library runs its constructors, which may themselves call BLAS.
std::unique_ptr<Binding> make_binding(const void* stub, void* callers_routine);

// Sets a binding's `entry` and `short_cut` to suit the present OFFBLAS_MODE and whether calls are
// being reported or logged.
void set_jump_targets(const Binding& binding);
// Updates the jump targets of every binding, after the mode has changed or reporting has begun.
void update_all_jump_targets();

// While offblas creates a binding, it makes test calls of the host routine, which may in turn call
// other BLAS names through offblas. For such a nested call, this returns a temporary binding that
// jumps straight to `callers_routine`. For any other call it returns null.
const Binding* binding_for_nested_call(void* callers_routine);

// Returns the address of the entry point (stub) that offblas exports as `name`, or null if none.
const void* stub_named(const char* name);

// Runs `bind`, which finds the binding for a call of `stub`, with the caller's thread state guarded
// and other threads' forks held back. If memory runs out, returns a fallback for this call only.
const Binding* bind_safely(const void* stub, const std::function<const Binding*()>& bind) noexcept;

// Disables the bindings for return addresses in `range`. A new shared object has been loaded there,
// so they belong to an earlier object that was unloaded.
void forget_callers(const AddressRange& range);

// Prints why `symbol` cannot be computed and exits with status 127, as the dynamic linker does for
// an unresolved symbol. BLAS has no error result, so returning would look like success.
[[noreturn]] void end_program(const char* symbol, const char* cause);

}  // namespace offblas
