#include "system/driver_folders.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "system/text.hpp"

namespace offblas {
namespace {

// Lower-case substrings of the file names of libraries that affect the OpenCL driver: OpenCL
// loaders and drivers, the vendor libraries that they load, and the compilers and the C++ runtime
// on whose version a driver depends.
constexpr std::array kDriverLibraries{
    "opencl", "ocl",     "libcuda.",  "libnvidia-", "libhsa",  "libamd_comgr", "libigc",   "libigd",
    "libze_", "libmali", "libvulkan", "libdrm",     "libllvm", "libclang",     "libstdc++"};

bool is_driver_library(const std::filesystem::path& file) {
  const std::string name = folded(file.filename().native());
  return name.find(".so") != std::string::npos &&
         std::ranges::any_of(kDriverLibraries, [&](const char* part) {
           return name.find(part) != std::string::npos;
         });
}

// Whether `folder` holds the C library of this process. The dynamic linker searches that folder
// anyway, so listing it in LD_LIBRARY_PATH is taken to change nothing.
bool is_system_folder(const std::string& folder) {
  Dl_info c_library{};
  std::error_code ignored;
  return dladdr(gnu_get_libc_version(), &c_library) != 0 &&
         equivalent(std::filesystem::path(c_library.dli_fname).parent_path(), folder, ignored);
}

// Whether an entry of LD_LIBRARY_PATH may affect which OpenCL driver is loaded. True if in doubt.
bool may_hold_a_driver(const std::string& folder) {
  // Only the dynamic linker can expand $ORIGIN and $LIB, so such an entry cannot be inspected here.
  if (folder.find('$') != std::string::npos) return true;
  if (is_system_folder(folder)) return false;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; file != end;
       file.increment(error)) {
    if (is_driver_library(file->path())) return true;
  }
  // A folder that exists but cannot be listed may still hold a driver: loading a library needs no
  // permission to list its folder.
  return error && error != std::errc::no_such_file_or_directory;
}

}  // namespace

std::string driver_folders(std::string_view library_path) {
  std::string kept;
  for (const std::string& folder : split(library_path, ':')) {
    if (may_hold_a_driver(folder)) kept.append(kept.empty() ? "" : ":").append(folder);
  }
  return kept;
}

}  // namespace offblas
