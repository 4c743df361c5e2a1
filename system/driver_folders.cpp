#include "system/driver_folders.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "system/text.hpp"

namespace offblas {
namespace {

// Parts of the file names, in lower case, of OpenCL loaders and drivers, of the vendors' libraries
// below them, and of the compilers and the C++ runtime whose version a driver depends on.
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

// The dynamic linker searches the C library's folder whether or not the variable names it.
bool is_system_folder(const std::string& folder) {
  Dl_info c_library{};
  std::error_code ignored;
  return dladdr(gnu_get_libc_version(), &c_library) != 0 &&
         equivalent(std::filesystem::path(c_library.dli_fname).parent_path(), folder, ignored);
}

bool may_hold_a_driver(const std::string& folder) {
  // Only the dynamic linker can expand $ORIGIN and $LIB.
  if (folder.find('$') != std::string::npos) return true;
  if (is_system_folder(folder)) return false;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; file != end;
       file.increment(error)) {
    if (is_driver_library(file->path())) return true;
  }
  // Libraries load even from a folder that may not be listed.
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
