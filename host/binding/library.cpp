#include "host/binding/library.hpp"

#include <dlfcn.h>

#include <vector>

#include "host/binding/fork_barrier.hpp"

namespace offblas {
namespace {

// Passes on the result of dlopen or dlsym, and clears the error if it failed. Otherwise offblas's
// failed lookup would show in the program's next call of dlerror().
void* clearing_dlerror(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

// Takes a new reference to a shared object that is already loaded, or returns null. An empty path
// means the main program.
void* open_if_loaded(const std::string& path) {
  return clearing_dlerror(
      dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD));
}

// Like dlsym, but returns null if the definition found is in a copy of offblas.
void* find_outside_offblas(void* handle, const std::string& name) {
  void* address = clearing_dlerror(dlsym(handle, name.c_str()));
  return address != nullptr && is_in_offblas(address) ? nullptr : address;
}

// Runs OpenBLAS's pre-fork handler, if the library has one. The handler ends OpenBLAS's threads,
// which a forked child would otherwise wait for in vain. A fork() that began before the library was
// loaded does not run the handler by itself.
void run_missed_fork_handler(void* handle) {
  if (void* handler = clearing_dlerror(dlsym(handle, "blas_thread_shutdown_")))
    reinterpret_cast<int (*)()>(handler)();
}

}  // namespace

Library::Library(void* handle) : handle_(handle, dlclose) {}

// The reference that dlopen returns here is never closed, which keeps the library loaded for good.
std::optional<Library> Library::load(const std::string& name, std::string& error) {
  if (open_if_loaded(name) == nullptr) {
    void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) {
      error = dlerror();
      return std::nullopt;
    }
    if (ForkBarrier::holds_up_a_fork()) run_missed_fork_handler(handle);
  }
  return named(name);
}

void Library::pin(const void* address) {
  if (const auto object = LoadedObject::containing(address)) open_if_loaded(object->path());
}

std::optional<Library> Library::named(const std::string& path) {
  void* handle = open_if_loaded(path);
  return handle != nullptr ? std::optional(Library(handle)) : std::nullopt;
}

std::optional<Library> Library::containing(const void* address) {
  const auto object = LoadedObject::containing(address);
  return object ? named(object->path()) : std::nullopt;
}

void* Library::find(const std::string& name) const {
  return find_outside_offblas(handle_.get(), name);
}

bool Library::leads_to_offblas(const std::string& name) const {
  return is_in_offblas(clearing_dlerror(dlsym(handle_.get(), name.c_str())));
}

void for_each_held_object(const std::function<bool(const LoadedObject&)>& is_wanted,
                          const std::function<void(const LoadedObject&)>& visit) {
  std::vector<std::string> paths;
  LoadedObject::first([&](const LoadedObject& object) {
    if (is_wanted(object)) paths.emplace_back(object.path());
    return false;
  });
  for (const std::string& path : paths) {
    // Taking a reference waits for a dlopen in progress, and keeps the object loaded. The object is
    // then looked up again, since it may have been unloaded after its path was collected.
    const auto reference = Library::named(path);
    const auto object =
        LoadedObject::first([&](const LoadedObject& each) { return path == each.path(); });
    if (reference && object) visit(*object);
  }
}

void* find_after_offblas(const std::string& name) { return find_outside_offblas(RTLD_NEXT, name); }

}  // namespace offblas
