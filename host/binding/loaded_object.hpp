#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace offblas {

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t size = 0;

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - begin < size;
  }
};

// The program or a shared library, as the dynamic linker has mapped it. Making one takes no
// reference and runs no constructor, so it is valid only while something else keeps it loaded.
class LoadedObject {
 public:
  static std::optional<LoadedObject> containing(const void* address);

  // The first, in the order of loading, that is wanted. Nothing is unloaded meanwhile, so
  // `is_wanted` must not call dlopen or dlsym, which take the linker's locks in the other order.
  static std::optional<LoadedObject> first(
      const std::function<bool(const LoadedObject&)>& is_wanted);

  const char* path() const { return path_; }  // Empty for the program.
  AddressRange range() const;
  bool is_offblas() const;

  // The program and the libraries that were loaded with it, or together with offblas. They precede
  // every later library in all lookups.
  bool is_initial() const;
  static void note_initial_objects();

  // The object that was opened to bring this one in: the program, the argument of a dlopen, or
  // itself. The linker looks among that one's dependencies for what the global scope lacks.
  LoadedObject root() const;

  // A word into which the linker writes the address of an imported symbol.
  struct ImportSlot {
    void** address;
    const char* symbol;
    bool may_be_variable;  // By its type. One that the object was not linked against has none.
    bool is_unbound;       // The linker has left it to the first call.
  };
  void for_each_import_slot(const std::function<void(const ImportSlot&)>& visit) const;

  // Also in the part that the linker has made read-only. False if the system forbids that.
  bool rewrite_slot(void** slot, void* address) const;

  bool operator==(const LoadedObject& other) const {
    return segments_.data() == other.segments_.data();
  }

 private:
  LoadedObject(const dl_phdr_info& info, std::size_t position)
      : path_(info.dlpi_name),
        base_(info.dlpi_addr),
        segments_(info.dlpi_phdr, info.dlpi_phnum),
        position_(position) {}

  const Elf64_Phdr* segment(Elf64_Word type) const;
  std::span<const Elf64_Dyn> dynamic_section() const;
  Elf64_Xword dynamic_value(Elf64_Sxword tag) const;
  template <class T>
  const T* dynamic_table(Elf64_Sxword tag) const;
  bool answers_to(std::string_view name) const;
  bool needs(const LoadedObject& other) const;

  const char* path_;
  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  std::size_t position_;
};

bool is_in_offblas(const void* address);

}  // namespace offblas
