#pragma once

#include <atomic>

#include "host/finder.hpp"

namespace offblas {

// Immutable once published, and never freed.
struct Binding {
  const Binding* next = nullptr;
  Resolution host;
  void* short_cut = nullptr;  // The host's routine, if small calls may jump straight to it.
};

// One exported name, and where its callers' calls go on the host.
struct Symbol {
  const char* name;
  std::atomic<const Binding*> bindings = nullptr;
  bool is_lapack = false;

  const Resolution& host_for(const void* caller) {
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    for (const Binding* binding = bindings.load(std::memory_order_acquire); binding != nullptr;
         binding = binding->next) {
      if (address - binding->host.callers.begin < binding->host.callers.size) return binding->host;
    }
    return bind(caller);
  }

  // Takes no lock: loading a library runs its constructors, which may call BLAS.
  const Resolution& bind(const void* caller) noexcept;
};

}  // namespace offblas
