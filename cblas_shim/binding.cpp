#include "cblas_shim/binding.hpp"

#include <cstring>

#include "cblas_shim/process.hpp"
#include "cblas_shim/thread_state_guard.hpp"

namespace offblas {

const Resolution& Symbol::bind(const void* caller) noexcept {
  const ThreadStateGuard guard;
  try {
    auto* binding =
        new Binding{bindings.load(), resolve(name, caller, Process::get().settings(), is_lapack)};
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
