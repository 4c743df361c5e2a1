#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace offblas {

// How a library decorates the plain routine names, as in scipy_cblas_dgemm64_.
struct Spelling {
  std::string prefix;
  bool has_64_suffix = false;

  std::string fortran(const std::string& routine) const {
    return prefix + routine + (has_64_suffix ? "_64_" : "_");
  }
  std::string cblas(const std::string& routine) const {
    return prefix + "cblas_" + routine + (has_64_suffix ? "64_" : "");
  }
};

// A loaded shared object and its dependencies. It is never unloaded, since its routines may be
// called until the process ends.
class Library {
 public:
  static std::optional<Library> load(const std::string& name, std::string& error);
  static std::optional<Library> containing(const void* address);

  // Stops at the first of the program's that is wanted. The others can still be unloaded
  // afterwards.
  static bool any_loaded(const std::function<bool(const Library&)>& is_wanted);

  // Null if the name is missing or leads to a copy of offblas.
  void* find(const std::string& name) const;

  // Whether the name leads to a copy of offblas.
  bool leads_to_offblas(const std::string& name) const;

  // Whether its integers have 64 bits. Debian's such builds use the plain names, so it is asked.
  bool has_wide_integers(const Spelling& spelling) const;

  // Whether its Fortran functions return complex values through a hidden first argument.
  bool returns_by_pointer(const Spelling& spelling) const;

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* handle_;
};

// The definition that follows ours in the program's global scope; null like Library::find.
void* find_after_offblas(const std::string& name);

// The addresses that one loaded object spans.
struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t size = 0;
};

std::optional<AddressRange> object_around(const void* address);

}  // namespace offblas
