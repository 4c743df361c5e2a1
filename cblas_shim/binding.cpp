#include "cblas_shim/binding.hpp"

#include <cstring>

#include "cblas_shim/process.hpp"
#include "cblas_shim/thread_state_guard.hpp"

namespace offblas {

const Resolution& Symbol::bind(const void* caller) noexcept {
  const ThreadStateGuard guard;
  try {
    const Process& process = Process::get();
    const Resolution host = resolve(name, caller, process.settings(), is_lapack);
    // A result by pointer shifts the sizes from where the stub reads them.
    const bool has_short_cut = process.ignores_small_calls() && !host.abi.returns_by_pointer;
    auto* binding = new Binding{bindings.load(), host, has_short_cut ? host.routine : nullptr};
    while (!bindings.compare_exchange_weak(binding->next, binding)) {
    }
    return binding->host;
  } catch (const std::exception&) {
    // Out of memory. Plain loops need none.
    static const NeverDestroyed<HostBlas> loops;
    static const Resolution narrow{{}, nullptr, {false}, &loops.value};
    static const Resolution wide{{}, nullptr, {true}, &loops.value};
    return std::strstr(name, "64") != nullptr ? wide : narrow;
  }
}

}  // namespace offblas
