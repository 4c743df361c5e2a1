#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/binding/loaded_object.hpp"

namespace offblas {

// A counted reference (a dlopen handle) to a shared object, for looking up symbols in it and its
// dependencies. The object cannot be unloaded until the last copy of the reference is gone.
class Library {
 public:
  // Loads a library, and keeps it loaded until the process ends. On failure, returns nullopt and
  // puts the loader's message into `error`.
  static std::optional<Library> load(const std::string& name, std::string& error);
  // Keeps the shared object that contains `address` loaded until the process ends.
  static void pin(const void* address);

  // A reference to an object that is already loaded, or nullopt. The empty path names the main
  // program, whose lookups search the whole global scope.
  static std::optional<Library> named(const std::string& path);
  // A reference to the loaded object that contains `address`, or nullopt.
  static std::optional<Library> containing(const void* address);

  // The address of a symbol. Null if it is missing, or if its definition is in a copy of offblas.
  void* find(const std::string& name) const;

  // Whether looking up the symbol in this library finds a definition in a copy of offblas.
  bool leads_to_offblas(const std::string& name) const;

 private:
  explicit Library(void* handle);
  std::shared_ptr<void> handle_;
};

// Calls `visit` for each loaded object that satisfies `is_wanted`. `visit` runs outside the dynamic
// linker's locks, so it may call dlopen and dlsym, which `is_wanted` must not. An object that
// another thread is still loading is waited for, and each is kept loaded during its visit.
void for_each_held_object(const std::function<bool(const LoadedObject&)>& is_wanted,
                          const std::function<void(const LoadedObject&)>& visit);

// The next definition of a symbol after offblas's own in the current global scope (RTLD_NEXT). Null
// if there is none, or if it is in another copy of offblas.
void* find_after_offblas(const std::string& name);

}  // namespace offblas
