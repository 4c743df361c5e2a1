#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace offblas {

// A range of `size` bytes of the address space, starting at `begin`.
struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t size = 0;

  bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - begin < size;
  }
};

// An ELF note, with the owner name "offblas" and no payload, that every build of the library
// carries. By this note a copy of offblas recognises other copies in the process, whatever their
// file names, and so never takes one for the host BLAS.
struct IdentityNote {
  Elf64_Nhdr header{.n_namesz = 8, .n_descsz = 0, .n_type = 1};
  std::array<char, 8> name{"offblas"};
};

// The main program or a shared library, as the dynamic linker has mapped it into memory. Creating a
// LoadedObject takes no reference and runs none of the library's constructors, so it is valid only
// while something else keeps the library loaded.
class LoadedObject {
 public:
  // The loaded object whose segments span `address`, or nullopt.
  static std::optional<LoadedObject> containing(const void* address);

  // The first object, in load order, that satisfies `is_wanted`. The search holds a lock of the
  // dynamic linker, so nothing is unloaded meanwhile. `is_wanted` must not call dlopen or dlsym,
  // which take the linker's locks in the opposite order and could deadlock.
  static std::optional<LoadedObject> first(
      const std::function<bool(const LoadedObject&)>& is_wanted);

  const char* path() const { return path_; }  // Empty for the main program.
  // The addresses from the start of the object's first loaded segment to the end of its last.
  AddressRange range() const;
  // Whether the `bytes` at `address` lie in one loaded segment that has all the given ELF
  // `permissions`, such as PF_R | PF_X.
  bool maps(const void* address, std::size_t bytes, Elf64_Word permissions) const;
  // Whether `address` is in the part of the data that the linker has made read-only after
  // relocation (RELRO), although its segment is marked as writable.
  bool is_relro(const void* address) const;
  // Whether the object is a copy of offblas, as its ELF note (IdentityNote) shows.
  bool is_offblas() const;

  // Whether the object was already loaded when offblas first ran: the program, its start-up
  // libraries, and any that were loaded together with offblas. These precede every later library in
  // all symbol lookups.
  bool is_initial() const;
  // Records the objects loaded so far as the initial ones. Only the first call has an effect.
  static void note_initial_objects();

  // The object whose loading brought this one in: the main program, or a library that was passed to
  // dlopen, which may be this object itself. For a symbol that the global scope lacks, the linker
  // searches the root's dependencies.
  LoadedObject root() const;

  // A pointer-sized word, usually an entry of the global offset table, into which the dynamic
  // linker writes the address of a symbol that the object imports.
  struct ImportSlot {
    void** address;
    const char* symbol;
    // Whether the symbol may be data and not a function, judging by its ELF type. A symbol has no
    // type if the object was not linked against a library that defines it.
    bool may_be_variable;
    // Whether the slot is bound lazily and has not been called yet, so that it holds no definition.
    bool is_unbound;
  };
  void for_each_import_slot(const std::function<void(const ImportSlot&)>& visit) const;

  // Stores `address` in one of the object's import slots, even one that the linker has made
  // read-only (RELRO). Returns false if the slot is not in a data segment, or if the system refuses
  // to make it writable.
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

  // The object's first program header of the given type, or null.
  const Elf64_Phdr* segment(Elf64_Word type) const;
  std::span<const Elf64_Dyn> dynamic_section() const;
  // The value of the dynamic section's entry with the given DT_* tag, or 0 if there is none.
  Elf64_Xword dynamic_value(Elf64_Sxword tag) const;
  // The table, such as DT_SYMTAB, to which the dynamic section's entry with the given tag points.
  template <class T>
  const T* dynamic_table(Elf64_Sxword tag) const;
  // Whether `name` is the object's path, file name or soname.
  bool has_name(std::string_view name) const;
  // Whether the object lists `other` as a direct dependency (DT_NEEDED).
  bool depends_on(const LoadedObject& other) const;

  const char* path_;
  std::uintptr_t base_;  // The load address, which is added to the addresses in the ELF file.
  std::span<const Elf64_Phdr> segments_;  // The program headers.
  std::size_t position_;                  // The object's index in load order.
};

// Whether `address` lies in this or any other loaded copy of offblas.
bool is_in_offblas(const void* address);

}  // namespace offblas
