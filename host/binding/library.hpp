#pragma once

#include <memory>
#include <optional>
#include <string>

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

// The definition that follows ours in the global scope as it is now; null like Library::find.
void* find_after_offblas(const std::string& name);

}  // namespace offblas
