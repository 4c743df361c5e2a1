#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/binding/loaded_object.hpp"

namespace offblas {

// A reference to a shared object, for looking up names in it and its dependencies. The program can
// unload the object once the last copy is gone.
class Library {
 public:
  // These stay loaded until the process ends.
  static std::optional<Library> load(const std::string& name, std::string& error);
  static void pin(const void* address);

  // One that is loaded already. The program's own, with an empty path, is the global scope.
  static std::optional<Library> named(const std::string& path);
  static std::optional<Library> containing(const void* address);

  // Null if the name is missing or leads to a copy of offblas.
  void* find(const std::string& name) const;

  bool leads_to_offblas(const std::string& name) const;

 private:
  explicit Library(void* handle);
  std::shared_ptr<void> handle_;
};

// Visits the loaded objects that are wanted, outside the linker's locks. It waits for one that
// another thread is still loading, and keeps each from being unloaded meanwhile.
void for_each_held_object(const std::function<bool(const LoadedObject&)>& is_wanted,
                          const std::function<void(const LoadedObject&)>& visit);

// The definition that follows ours in the global scope as it is now; null like Library::find.
void* find_after_offblas(const std::string& name);

}  // namespace offblas
