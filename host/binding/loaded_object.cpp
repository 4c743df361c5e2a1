#include "host/binding/loaded_object.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

namespace offblas {
namespace {

// How many objects were loaded when offblas first ran. Zero until note_initial_objects is called.
constinit std::atomic<std::size_t> initial_object_count = 0;

// Turns an address from an ELF structure, which is an integer, into a pointer.
template <class T>
T* at_address(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): as ELF gives them.
}

std::uintptr_t page_size() { return static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE)); }

// The first address of the page that contains `address`.
std::uintptr_t page_of(std::uintptr_t address) { return address / page_size() * page_size(); }

}  // namespace

std::optional<LoadedObject> LoadedObject::first(
    const std::function<bool(const LoadedObject&)>& is_wanted) {
  struct Search {
    const std::function<bool(const LoadedObject&)>& is_wanted;
    std::size_t position = 0;
    std::optional<LoadedObject> found{};
  } search{is_wanted};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* state) {
        Search& own = *static_cast<Search*>(state);
        const LoadedObject object(*info, own.position++);
        if (own.is_wanted(object)) own.found = object;
        return own.found ? 1 : 0;
      },
      &search);
  return search.found;
}

std::optional<LoadedObject> LoadedObject::containing(const void* address) {
  return first([address](const LoadedObject& each) { return each.range().contains(address); });
}

AddressRange LoadedObject::range() const {
  std::uintptr_t begin = UINTPTR_MAX, end = 0;
  for (const Elf64_Phdr& each : segments_) {
    if (each.p_type != PT_LOAD) continue;
    begin = std::min(begin, each.p_vaddr);
    end = std::max(end, each.p_vaddr + each.p_memsz);
  }
  return {base_ + begin, end - begin};
}

bool LoadedObject::maps(const void* address, std::size_t bytes, Elf64_Word permissions) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& each) {
    return each.p_type == PT_LOAD && (each.p_flags & permissions) == permissions &&
           each.p_memsz >= bytes &&
           AddressRange{base_ + each.p_vaddr, each.p_memsz - bytes + 1}.contains(address);
  });
}

bool LoadedObject::is_relro(const void* address) const {
  const Elf64_Phdr* relro = segment(PT_GNU_RELRO);
  const std::uintptr_t page = page_of(reinterpret_cast<std::uintptr_t>(address));
  return relro != nullptr && page >= page_of(base_ + relro->p_vaddr) &&
         page < page_of(base_ + relro->p_vaddr + relro->p_memsz);
}

bool LoadedObject::is_offblas() const {
  const IdentityNote note;
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& each) {
    return each.p_type == PT_NOTE && memmem(at_address<void>(base_ + each.p_vaddr), each.p_memsz,
                                            &note, sizeof note) != nullptr;
  });
}

void LoadedObject::note_initial_objects() {
  if (initial_object_count != 0) return;
  std::size_t count = 0;
  // The predicate never holds, so the search visits and counts every object.
  first([&count](const LoadedObject&) { return ++count == 0; });
  initial_object_count = count;
}

bool LoadedObject::is_initial() const { return position_ < initial_object_count; }

const Elf64_Phdr* LoadedObject::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found != segments_.end() ? &*found : nullptr;
}

std::span<const Elf64_Dyn> LoadedObject::dynamic_section() const {
  const Elf64_Phdr* dynamic = segment(PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  const std::span entries(at_address<const Elf64_Dyn>(base_ + dynamic->p_vaddr),
                          dynamic->p_memsz / sizeof(Elf64_Dyn));
  return {entries.begin(), std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag)};
}

Elf64_Xword LoadedObject::dynamic_value(Elf64_Sxword tag) const {
  const auto entries = dynamic_section();
  const auto found = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
  return found != entries.end() ? found->d_un.d_val : 0;
}

// The dynamic linker normally adds the load address to the table addresses in the dynamic section.
// It cannot do so if the section is read-only, as in the vDSO, so an address below the base is
// still relative.
template <class T>
const T* LoadedObject::dynamic_table(Elf64_Sxword tag) const {
  const std::uintptr_t address = dynamic_value(tag);
  return at_address<const T>(address < base_ ? base_ + address : address);
}

bool LoadedObject::has_name(std::string_view name) const {
  const std::string_view path = path_;
  const Elf64_Xword soname = dynamic_value(DT_SONAME);
  return name == path || name == path.substr(path.rfind('/') + 1) ||
         (soname != 0 && name == dynamic_table<char>(DT_STRTAB) + soname);
}

bool LoadedObject::depends_on(const LoadedObject& other) const {
  return std::ranges::any_of(dynamic_section(), [&](const Elf64_Dyn& entry) {
    return entry.d_tag == DT_NEEDED &&
           other.has_name(dynamic_table<char>(DT_STRTAB) + entry.d_un.d_val);
  });
}

// The parent of an object is the first earlier object that lists it as a dependency, since an
// object is always loaded after the one that brought it in. Follow parents until there is none.
LoadedObject LoadedObject::root() const {
  const auto parent =
      first([this](const LoadedObject& each) { return each == *this || each.depends_on(*this); });
  return !parent || *parent == *this ? *this : parent->root();
}

void LoadedObject::for_each_import_slot(const std::function<void(const ImportSlot&)>& visit) const {
  const auto relocations = [&](Elf64_Sxword table, Elf64_Sxword bytes) {
    return std::span(dynamic_table<Elf64_Rela>(table), dynamic_value(bytes) / sizeof(Elf64_Rela));
  };
  // Skip the DT_RELACOUNT relative relocations at the start of the table. They refer to no symbol,
  // and are by far the most numerous.
  const auto data_relocations =
      relocations(DT_RELA, DT_RELASZ).subspan(dynamic_value(DT_RELACOUNT));
  const auto* symbols = dynamic_table<Elf64_Sym>(DT_SYMTAB);
  const AddressRange own = range();
  const auto* names = dynamic_table<char>(DT_STRTAB);
  for (const bool is_plt : {false, true}) {
    for (const Elf64_Rela& relocation :
         is_plt ? relocations(DT_JMPREL, DT_PLTRELSZ) : data_relocations) {
      const std::uintptr_t slot = base_ + relocation.r_offset;
      const std::size_t symbol = ELF64_R_SYM(relocation.r_info);
      if (symbol == 0 || slot % alignof(void*) != 0) continue;
      void** address = at_address<void*>(slot);
      const int type = ELF64_ST_TYPE(symbols[symbol].st_info);
      // Until its first call, a lazily bound PLT slot points back into this object, at the code
      // that invokes the linker. A slot that points at the object's own definition of the symbol is
      // bound.
      const bool is_unbound = is_plt && own.contains(*address) &&
                              *address != at_address<void>(base_ + symbols[symbol].st_value);
      const bool may_be_variable = !is_plt && type != STT_FUNC && type != STT_GNU_IFUNC;
      visit({address, names + symbols[symbol].st_name, may_be_variable, is_unbound});
    }
  }
}

bool LoadedObject::rewrite_slot(void** slot, void* address) const {
  if (!maps(slot, sizeof *slot, PF_W)) return false;
  const std::uintptr_t page = page_of(reinterpret_cast<std::uintptr_t>(slot));
  const bool is_read_only = is_relro(slot);
  // The mutex keeps another thread from making the page read-only again before this one has
  // written.
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (is_read_only && mprotect(at_address<void>(page), page_size(), PROT_READ | PROT_WRITE) != 0)
    return false;
  std::atomic_ref(*slot).store(address);
  if (is_read_only) mprotect(at_address<void>(page), page_size(), PROT_READ);
  return true;
}

bool is_in_offblas(const void* address) {
  const auto object = LoadedObject::containing(address);
  return object && object->is_offblas();
}

}  // namespace offblas
