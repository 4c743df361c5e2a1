// A driver of cl_khr_icd 2.0 with no devices. It records whether the loader was told of it.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string_view>

namespace {

cl_icd_dispatch table;
const struct {
  const cl_icd_dispatch* dispatch = &table;
  void* loader_data = nullptr;
} platform;

// Only a loader asks for the extensions or the ICD suffix, and loaders differ in which.
bool has_met_the_loader = false;

cl_int describe(cl_platform_id, cl_platform_info what, std::size_t room, void* to,
                std::size_t* size) {
  const std::string_view text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "fake";
  has_met_the_loader |= what == CL_PLATFORM_EXTENSIONS || what == CL_PLATFORM_ICD_SUFFIX_KHR;
  if (to != nullptr && room > text.size()) std::memcpy(to, text.data(), text.size() + 1);
  if (size != nullptr) *size = text.size() + 1;
  return CL_SUCCESS;
}

// A newer loader would have crashed on its missing data before it came here.
cl_int list_devices(cl_platform_id, cl_device_type, cl_uint, cl_device_id*, cl_uint* count) {
  if (!has_met_the_loader) std::abort();
  std::ofstream(std::getenv("FAULT_FIRED")) << "asked";
  if (count != nullptr) *count = 0;
  return CL_DEVICE_NOT_FOUND;
}

cl_int list_platforms(cl_uint, const void** to, cl_uint* count) {
  constexpr std::uint64_t kTag = 0x4F50454E434C3331;
  std::memcpy(static_cast<void*>(&table.clGetPlatformIDs), &kTag, sizeof kTag);
  table.clGetPlatformInfo = describe;
  table.clGetDeviceIDs = list_devices;
  if (to != nullptr) *to = &platform;
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  return wanted == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(list_platforms)
         : wanted == "clGetPlatformInfo"    ? reinterpret_cast<void*>(describe)
                                            : nullptr;
}
