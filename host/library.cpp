#include "host/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "host/fork_barrier.hpp"
#include "host/identity.hpp"

namespace offblas {
namespace {

struct LoadedObject {
  std::string path;
  AddressRange range;
  bool is_offblas = false;
};

LoadedObject describe(const dl_phdr_info& info) {
  const IdentityNote note;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
  bool is_offblas = false;
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      begin = std::min(begin, start);
      end = std::max(end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
      const auto* notes = reinterpret_cast<const void*>(start);
      is_offblas |= memmem(notes, segment.p_memsz, &note, sizeof note) != nullptr;
    }
  }
  return {info.dlpi_name, {begin, end - begin}, is_offblas};
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(describe(*info));
        return 0;
      },
      &objects);
  return objects;
}

std::optional<LoadedObject> object_at(const void* address) {
  for (const LoadedObject& object : loaded_objects()) {
    if (reinterpret_cast<std::uintptr_t>(address) - object.range.begin < object.range.size) {
      return object;
    }
  }
  return std::nullopt;
}

bool is_in_offblas(const void* address) {
  const auto object = address != nullptr ? object_at(address) : std::nullopt;
  return object && object->is_offblas;
}

// A failed lookup must not show in the program's next dlerror().
void* quietly(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

void* reopen(const std::string& path) {
  return quietly(
      dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD));
}

void* find_foreign(void* handle, const std::string& name) {
  void* address = quietly(dlsym(handle, name.c_str()));
  return is_in_offblas(address) ? nullptr : address;
}

// OpenBLAS ends its threads before a fork, or the child would wait for them. A fork that began
// before it was loaded does not know of that handler.
void run_missed_fork_handler(void* handle) {
  if (void* handler = quietly(dlsym(handle, "blas_thread_shutdown_")))
    reinterpret_cast<int (*)()>(handler)();
}

}  // namespace

std::optional<Library> Library::load(const std::string& name, std::string& error) {
  if (void* loaded = reopen(name)) return Library(loaded);
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    error = dlerror();
    return std::nullopt;
  }
  if (ForkBarrier::holds_up_a_fork()) run_missed_fork_handler(handle);
  return Library(handle);
}

std::optional<Library> Library::containing(const void* address) {
  const auto object = object_at(address);
  void* handle = object ? reopen(object->path) : nullptr;
  return handle != nullptr ? std::optional(Library(handle)) : std::nullopt;
}

bool Library::any_loaded(const std::function<bool(const Library&)>& is_wanted) {
  for (const LoadedObject& object : loaded_objects()) {
    void* handle = reopen(object.path);
    if (handle == nullptr) continue;
    if (is_wanted(Library(handle))) return true;
    dlclose(handle);
  }
  return false;
}

void* Library::find(const std::string& name) const { return find_foreign(handle_, name); }

bool Library::leads_to_offblas(const std::string& name) const {
  return is_in_offblas(quietly(dlsym(handle_, name.c_str())));
}

bool Library::has_wide_integers(const Spelling& spelling) const {
  if (spelling.has_64_suffix) return true;
  // Read as 32 bits this length is 3. Read as 64 it is negative, and the answer is 0.
  const auto length = static_cast<std::int64_t>(0xffffffff00000003);
  const std::int64_t step = 1;
  const std::array<double, 3> values{1, 2, 1};
  using Fortran = std::int32_t(const std::int64_t*, const double*, const std::int64_t*);
  using Cblas = std::int32_t(std::int64_t, const double*, std::int64_t);
  if (void* idamax = find(spelling.fortran("idamax"))) {
    return reinterpret_cast<Fortran*>(idamax)(&length, values.data(), &step) == 0;
  }
  if (void* idamax = find(spelling.cblas("idamax"))) {
    return reinterpret_cast<Cblas*>(idamax)(length, values.data(), step) != 1;
  }
  return false;
}

bool Library::returns_by_pointer(const Spelling& spelling) const {
  void* zdotu = find(spelling.fortran("zdotu"));
  if (zdotu == nullptr) return false;
  // Taken as the length this is zero, and stays. Taken as the result it is overwritten.
  std::array<double, 2> first{0, 1};
  const std::array<double, 2> zero{};
  using In = const void*;
  reinterpret_cast<void (*)(void*, In, In, In, In, In)>(zdotu)(&first, &zero, &zero, &zero, &zero,
                                                               &zero);
  return first[1] == 0;
}

void* find_after_offblas(const std::string& name) { return find_foreign(RTLD_NEXT, name); }

std::optional<AddressRange> object_around(const void* address) {
  const auto object = object_at(address);
  return object ? std::optional(object->range) : std::nullopt;
}

}  // namespace offblas
