#include "offload/worker/discovery.hpp"

#include <dlfcn.h>

#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "system/files.hpp"
#include "system/settings.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

constexpr std::array kVendorDrivers{"libnvidia-opencl.so.1",
                                    "libamdocl64.so",
                                    "/opt/rocm/lib/libamdocl64.so",
                                    "/opt/rocm/opencl/lib/libamdocl64.so",
                                    "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
                                    "/usr/lib64/intel-opencl/libigdrcl.so",
                                    "/usr/local/lib/intel-opencl/libigdrcl.so",
                                    "libMaliOpenCL.so.1"};

using ListPlatforms = cl_int(cl_uint, cl_platform_id*, cl_uint*);

std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

void add_unless_known(const std::vector<cl_platform_id>& more, std::vector<cl_platform_id>& known) {
  for (cl_platform_id platform : more) {
    if (std::ranges::count(known, platform) == 0) known.push_back(platform);
  }
}

cl_int add_platforms(ListPlatforms* list, std::vector<cl_platform_id>& known) {
  cl_uint count = 0;
  if (const cl_int status = list(0, nullptr, &count); status != CL_SUCCESS || count == 0)
    return status;
  std::vector<cl_platform_id> platforms(count);
  if (const cl_int status = list(count, platforms.data(), nullptr); status != CL_SUCCESS)
    return status;
  add_unless_known(platforms, known);
  return CL_SUCCESS;
}

std::vector<cl_platform_id> platforms_of(const std::string& file) {
  std::vector<cl_platform_id> platforms;
  void* driver = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* lookup = driver != nullptr ? dlsym(driver, "clGetExtensionFunctionAddress") : nullptr;
  if (lookup == nullptr) return platforms;
  if (void* list = reinterpret_cast<void* (*)(const char*)>(lookup)("clIcdGetPlatformIDsKHR"))
    add_platforms(reinterpret_cast<ListPlatforms*>(list), platforms);
  return platforms;
}

// An OpenCL object begins with its driver's dispatch table, so any loader can use a platform that
// came straight from the driver. From cl_khr_icd 2.0 on, the table's first entry is this tag, and
// a loader follows data of its own, which it has only for the drivers that it loaded itself.
bool needs_the_loader(cl_platform_id platform) {
  constexpr std::uint64_t kIcd2Tag = 0x4F50454E434C3331;
  return **reinterpret_cast<const std::uint64_t* const*>(platform) == kIcd2Tag;
}

// While it exists, the loader would find these drivers alone. Loaders differ in their variables,
// but all read a folder.
class VendorsFolder {
 public:
  explicit VendorsFolder(const std::vector<std::string>& files) {
    for (const std::string& parent : {variable("TMPDIR", "/tmp"), std::string("/dev/shm")}) {
      std::string path = parent + "/offblas-vendors-XXXXXX";
      if (!files.empty() && path_.empty() && mkdtemp(path.data()) != nullptr) path_ = path;
    }
    for (std::size_t i = 0; i < files.size() && !path_.empty(); ++i)
      std::ofstream(path_ + "/" + std::to_string(i) + ".icd") << files[i] << '\n';
    if (path_.empty() && !files.empty())
      note_warning("leaving out an OpenCL driver: there is no temporary folder to register it in");
    setenv("OCL_ICD_VENDORS", path_.empty() ? "/dev/null/none.icd" : (path_ + "/").c_str(), 1);
    unsetenv("OCL_ICD_FILENAMES");
  }
  VendorsFolder(const VendorsFolder&) = delete;
  VendorsFolder& operator=(const VendorsFolder&) = delete;
  ~VendorsFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::string path_;
};

void add_loaders_platforms(std::vector<cl_platform_id>& platforms) {
  const cl_int status = add_platforms(clGetPlatformIDs, platforms);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) noting_failure("clGetPlatformIDs", status);
}

// With ocl-icd, OCL_ICD_VENDORS may name one file, and then the user wants no other driver.
bool one_driver_was_chosen() {
  const std::string choice = variable("OCL_ICD_VENDORS");
  return choice.ends_with(".icd") || choice.find(".so") != std::string::npos;
}

std::string vendor_of(const cl::Device& device) {
  switch (device.getInfo<CL_DEVICE_VENDOR_ID>()) {
    case 0x10de: return "nvidia";
    case 0x1002:
    case 0x1022: return "amd";
    case 0x8086: return "intel";
    default: return folded(device.getInfo<CL_DEVICE_VENDOR>());
  }
}

Obstacle obstacle_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return Obstacle::unavailable;
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return Obstacle::no_compiler;
  // Mesa's Clover stops at 1.1, and would refuse every program.
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  const bool is_old = language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1");
  return is_old ? Obstacle::old_language : Obstacle::none;
}

DeviceInfo query(const cl::Platform& platform, const cl::Device& device) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  DeviceInfo info;
  info.name = device.getInfo<CL_DEVICE_NAME>();
  info.platform = platform.getInfo<CL_PLATFORM_NAME>();
  info.driver = device.getInfo<CL_DRIVER_VERSION>();
  info.vendor = vendor_of(device);
  if (has("cl_nv_device_attribute_query")) {
    info.architecture = "sm_" +
                        std::to_string(device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>()) +
                        std::to_string(device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  }
  // AMD's driver names a device by its instruction set.
  for (const auto& [prefix, architecture] : {std::pair{"gfx11", "rdna3"},
                                             {"gfx12", "rdna4"},
                                             {"gfx90a", "cdna"},
                                             {"gfx94", "cdna"},
                                             {"gfx95", "cdna"}}) {
    if (info.name.view().starts_with(prefix)) info.architecture = architecture;
  }
  if (has("cl_intel_subgroup_matrix_multiply_accumulate")) {
    std::vector<std::size_t> subgroup_sizes;
    device.getInfo(CL_DEVICE_SUB_GROUP_SIZES_INTEL, &subgroup_sizes);
    info.architecture = std::ranges::count(subgroup_sizes, 8) > 0 ? "xe_hpg" : "xe2";
  }
  if (has("cl_intel_device_attribute_query")) {
    cl_uint id = 0;  // It stays zero if the query fails, which is no reason to lose the device.
    clGetDeviceInfo(device(), CL_DEVICE_ID_INTEL, sizeof id, &id, nullptr);
    info.pci_device_id = id;
  }
  // Simulators claim every type at once.
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
  info.type = is_gpu ? DeviceType::gpu : DeviceType::cpu;
  info.has_fp64 = has("cl_khr_fp64");
  info.shares_host_memory = !is_gpu || device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0;
  info.obstacle = obstacle_of(device);
  info.compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  info.memory_bytes = static_cast<Index>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  info.largest_allocation = static_cast<Index>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  info.local_memory_bytes = static_cast<Index>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  info.largest_group = static_cast<Index>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
  return info;
}

std::vector<FoundDevice> devices_on(const std::vector<cl_platform_id>& platforms) {
  std::vector<FoundDevice> found;
  for (cl_platform_id id : platforms) {
    try {
      const cl::Platform platform(id);
      std::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      for (const cl::Device& device : devices) found.push_back({device, query(platform, device)});
    } catch (const cl::Error& error) {
      // One driver must not hide the others, and one without its hardware has done no wrong.
      if (error.err() != CL_DEVICE_NOT_FOUND)
        note_warning("leaving out an OpenCL driver: " + describe(error));
    }
  }
  std::stable_partition(found.begin(), found.end(),
                        [](const FoundDevice& each) { return each.info.type == DeviceType::gpu; });
  return found;
}

}  // namespace

std::vector<FoundDevice> discover_devices() {
  std::vector<cl_platform_id> platforms, unregistered;
  for (const char* file : kVendorDrivers) {
    if (!one_driver_was_chosen()) add_unless_known(platforms_of(file), unregistered);
  }
  if (std::ranges::any_of(unregistered, needs_the_loader)) return devices_of(driver_files());
  add_loaders_platforms(platforms);
  add_unless_known(unregistered, platforms);
  return devices_on(platforms);
}

std::vector<std::string> driver_files() {
  std::vector<std::string> files;
  if (one_driver_was_chosen()) return files;
  const auto add = [&](const std::string& file) {
    if (!file.empty() && std::count(files.begin(), files.end(), file) == 0) files.push_back(file);
  };
  std::istringstream listed(variable("OCL_ICD_FILENAMES"));
  for (std::string file; std::getline(listed, file, ':');) add(file);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(
           variable("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), ignored)) {
    const std::string text = read_file(entry.path(), PATH_MAX).value_or("");
    if (entry.path().extension() == ".icd") add(text.substr(0, text.find_first_of("\r\n")));
  }
  for (const char* file : kVendorDrivers) add(file);
  return files;
}

std::vector<FoundDevice> devices_of(const std::vector<std::string>& files) {
  std::vector<cl_platform_id> platforms, loaded;
  std::vector<std::string> for_the_loader;
  for (const std::string& file : files) {
    const std::vector<cl_platform_id> own = platforms_of(file);
    const std::size_t known = platforms.size();
    add_unless_known(own, platforms);
    if (platforms.size() > known && std::ranges::any_of(own, needs_the_loader))
      for_the_loader.push_back(file);
  }
  // Left to itself, the loader would load every registered driver on its first use.
  const VendorsFolder folder(for_the_loader);
  add_loaders_platforms(loaded);
  std::erase_if(platforms, [&](cl_platform_id platform) {
    return needs_the_loader(platform) && std::ranges::count(loaded, platform) == 0;
  });
  return devices_on(platforms);
}

}  // namespace offblas
