#include "host/binding/library.hpp"

#include <dlfcn.h>

#include <vector>

#include "host/binding/fork_barrier.hpp"

namespace offblas {
namespace {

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
  return address != nullptr && is_in_offblas(address) ? nullptr : address;
}

// OpenBLAS ends its threads before a fork, or the child would wait for them. A fork that began
// before it was loaded does not know of that handler.
void run_missed_fork_handler(void* handle) {
  if (void* handler = quietly(dlsym(handle, "blas_thread_shutdown_")))
    reinterpret_cast<int (*)()>(handler)();
}

}  // namespace

Library::Library(void* handle) : handle_(handle, dlclose) {}

// The first reference is never given back.
std::optional<Library> Library::load(const std::string& name, std::string& error) {
  if (reopen(name) == nullptr) {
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
  if (const auto object = LoadedObject::containing(address)) reopen(object->path());
}

std::optional<Library> Library::named(const std::string& path) {
  void* handle = reopen(path);
  return handle != nullptr ? std::optional(Library(handle)) : std::nullopt;
}

std::optional<Library> Library::containing(const void* address) {
  const auto object = LoadedObject::containing(address);
  return object ? named(object->path()) : std::nullopt;
}

void* Library::find(const std::string& name) const { return find_foreign(handle_.get(), name); }

bool Library::leads_to_offblas(const std::string& name) const {
  return is_in_offblas(quietly(dlsym(handle_.get(), name.c_str())));
}

void for_each_held_object(const std::function<bool(const LoadedObject&)>& is_wanted,
                          const std::function<void(const LoadedObject&)>& visit) {
  std::vector<std::string> paths;
  LoadedObject::first([&](const LoadedObject& object) {
    if (is_wanted(object)) paths.emplace_back(object.path());
    return false;
  });
  for (const std::string& path : paths) {
    const auto reference = Library::named(path);
    const auto object =
        LoadedObject::first([&](const LoadedObject& each) { return path == each.path(); });
    if (reference && object) visit(*object);
  }
}

void* find_after_offblas(const std::string& name) { return find_foreign(RTLD_NEXT, name); }

}  // namespace offblas
