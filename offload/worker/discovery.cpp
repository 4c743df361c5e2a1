#include "offload/worker/discovery.hpp"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

// The libraries of well-known OpenCL drivers. They are tried even if no .icd file registers them
// with the OpenCL loader.
constexpr std::array kVendorDrivers{"libnvidia-opencl.so.1",
                                    "libamdocl64.so",
                                    "/opt/rocm/lib/libamdocl64.so",
                                    "/opt/rocm/opencl/lib/libamdocl64.so",
                                    "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
                                    "/usr/lib64/intel-opencl/libigdrcl.so",
                                    "/usr/local/lib/intel-opencl/libigdrcl.so",
                                    "libMaliOpenCL.so.1"};

// The signature of the loader's clGetPlatformIDs, and of a driver's clIcdGetPlatformIDsKHR.
using ListPlatforms = cl_int(cl_uint, cl_platform_id*, cl_uint*);

// Returns the value of an environment variable, or `otherwise` if the variable is unset or empty.
std::string environment_value(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

void append_new(const std::vector<cl_platform_id>& more, std::vector<cl_platform_id>& known) {
  for (cl_platform_id platform : more) {
    if (std::ranges::count(known, platform) == 0) known.push_back(platform);
  }
}

// Appends to `known` the new platforms that `list` reports, and returns the OpenCL status.
cl_int add_platforms(ListPlatforms* list, std::vector<cl_platform_id>& known) {
  cl_uint count = 0;
  if (const cl_int status = list(0, nullptr, &count); status != CL_SUCCESS || count == 0)
    return status;
  std::vector<cl_platform_id> platforms(count);
  if (const cl_int status = list(count, platforms.data(), nullptr); status != CL_SUCCESS)
    return status;
  append_new(platforms, known);
  return CL_SUCCESS;
}

// Loads a driver's library directly, bypassing the OpenCL loader, and returns its platforms.
// Returns none if the library is missing or is not an OpenCL driver.
std::vector<cl_platform_id> load_driver_platforms(const std::string& file) {
  std::vector<cl_platform_id> platforms;
  void* driver = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* lookup = driver != nullptr ? dlsym(driver, "clGetExtensionFunctionAddress") : nullptr;
  if (lookup == nullptr) return platforms;
  if (void* list = reinterpret_cast<void* (*)(const char*)>(lookup)("clIcdGetPlatformIDsKHR"))
    add_platforms(reinterpret_cast<ListPlatforms*>(list), platforms);
  return platforms;
}

// Whether a platform works only if the OpenCL loader has loaded its driver itself. An OpenCL object
// normally begins with its driver's dispatch table, so the loader can use a platform that came
// straight from the driver. From cl_khr_icd 2.0 on, the table's first entry is a tag instead, and
// the loader dispatches through data of its own, which it has only for the drivers that it loaded.
bool needs_the_loader(cl_platform_id platform) {
  constexpr std::uint64_t kIcd2Tag = 0x4F50454E434C3331;
  return **reinterpret_cast<const std::uint64_t* const*>(platform) == kIcd2Tag;
}

// Registers the given driver libraries in a temporary folder of .icd files, and points the OpenCL
// loader at that folder, so that the loader finds no other driver. A folder is used because loaders
// differ in the environment variables that they support, but all can read a folder.
class TemporaryIcdFolder {
 public:
  explicit TemporaryIcdFolder(const std::vector<std::string>& files) {
    for (const std::string& parent :
         {environment_value("TMPDIR", "/tmp"), std::string("/dev/shm")}) {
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
  TemporaryIcdFolder(const TemporaryIcdFolder&) = delete;
  TemporaryIcdFolder& operator=(const TemporaryIcdFolder&) = delete;
  ~TemporaryIcdFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::string path_;
};

void add_platforms_from_loader(std::vector<cl_platform_id>& platforms) {
  const cl_int status = add_platforms(clGetPlatformIDs, platforms);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) warn_if_failed("clGetPlatformIDs", status);
}

// Whether OCL_ICD_VENDORS names a single file instead of a folder, as the ocl-icd loader allows.
// The user then wants that driver and no other.
bool one_driver_was_chosen() {
  const std::string choice = environment_value("OCL_ICD_VENDORS");
  return choice.ends_with(".icd") || choice.find(".so") != std::string::npos;
}

// Returns the vendor's name in lower case, from the PCI vendor ID where that is a known one.
std::string vendor_of(const cl::Device& device) {
  switch (device.getInfo<CL_DEVICE_VENDOR_ID>()) {
    case 0x10de: return "nvidia";
    case 0x1002:
    case 0x1022: return "amd";
    case 0x8086: return "intel";
    default: return folded(device.getInfo<CL_DEVICE_VENDOR>());
  }
}

// Returns the reason why a device can run none of the library's kernels, or Obstacle::none.
Obstacle obstacle_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return Obstacle::unavailable;
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return Obstacle::no_compiler;
  // The kernels need OpenCL C 1.2. Mesa's Clover driver supports only 1.1, and would build none.
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  const bool is_old = language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1");
  return is_old ? Obstacle::old_language : Obstacle::none;
}

DeviceInfo query_device_info(const cl::Platform& platform, const cl::Device& device) {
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
  // AMD's driver names a device after its instruction set, such as gfx1100, so the name gives the
  // architecture.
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
    // The C function is called so that a failed query leaves the ID at zero and does not throw,
    // which would drop the device from the list.
    cl_uint id = 0;
    clGetDeviceInfo(device(), CL_DEVICE_ID_INTEL, sizeof id, &id, nullptr);
    info.pci_device_id = id;
  }
  // OpenCL simulators claim to be every type of device at once, and must not be taken for GPUs.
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

// Lists the devices of all the given platforms, with the GPUs first.
std::vector<FoundDevice> devices_of_platforms(const std::vector<cl_platform_id>& platforms) {
  std::vector<FoundDevice> found;
  for (cl_platform_id id : platforms) {
    try {
      const cl::Platform platform(id);
      std::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      for (const cl::Device& device : devices)
        found.push_back({device, query_device_info(platform, device)});
    } catch (const cl::Error& error) {
      // Skip a failing driver, so that the other drivers' devices are still found. A driver that is
      // installed without its hardware is normal, and gets no warning.
      if (error.err() != CL_DEVICE_NOT_FOUND)
        note_warning("leaving out an OpenCL driver: " + describe(error));
    }
  }
  std::stable_partition(found.begin(), found.end(),
                        [](const FoundDevice& each) { return each.info.type == DeviceType::gpu; });
  return found;
}

// Lists the libraries of all registered and well-known drivers, without loading any. The list is
// empty if the user has chosen a single driver.
std::vector<std::string> driver_files() {
  std::vector<std::string> files;
  if (one_driver_was_chosen()) return files;
  const auto add = [&](const std::string& file) {
    if (!file.empty() && std::ranges::count(files, file) == 0) files.push_back(file);
  };
  for (const std::string& file : split(environment_value("OCL_ICD_FILENAMES"), ':')) add(file);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(
           environment_value("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), ignored)) {
    const std::string text = read_file(entry.path(), PATH_MAX).value_or("");
    if (entry.path().extension() == ".icd") add(text.substr(0, text.find_first_of("\r\n")));
  }
  for (const char* file : kVendorDrivers) add(file);
  return files;
}

// Lists the devices of the given driver libraries only. The process must not have called the OpenCL
// loader yet.
std::vector<FoundDevice> devices_of_drivers(const std::vector<std::string>& files) {
  std::vector<cl_platform_id> platforms, loaded;
  std::vector<std::string> for_the_loader;
  for (const std::string& file : files) {
    const std::vector<cl_platform_id> own = load_driver_platforms(file);
    const std::size_t known = platforms.size();
    append_new(own, platforms);
    if (platforms.size() > known && std::ranges::any_of(own, needs_the_loader))
      for_the_loader.push_back(file);
  }
  // On its first call the loader loads every registered driver, including any that were left out of
  // `files`. Make that first call while only the wanted drivers are registered.
  const TemporaryIcdFolder folder(for_the_loader);
  add_platforms_from_loader(loaded);
  std::erase_if(platforms, [&](cl_platform_id platform) {
    return needs_the_loader(platform) && std::ranges::count(loaded, platform) == 0;
  });
  return devices_of_platforms(platforms);
}

// Kills a child process, and has a thread of its own wait for it, so that it leaves no zombie. The
// caller must not wait: a process that is stuck in a GPU's kernel driver may never die.
void kill_and_reap(pid_t child) try {
  kill(child, SIGKILL);
  std::thread([child] { TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0)); }).detach();
} catch (const std::system_error&) {
  // No thread could be started, so the zombie stays until the worker exits.
}

}  // namespace

std::vector<FoundDevice> discover_devices() {
  std::vector<cl_platform_id> platforms, unregistered;
  for (const char* file : kVendorDrivers) {
    if (!one_driver_was_chosen()) append_new(load_driver_platforms(file), unregistered);
  }
  if (std::ranges::any_of(unregistered, needs_the_loader))
    return devices_of_drivers(driver_files());
  add_platforms_from_loader(platforms);
  append_new(unregistered, platforms);
  return devices_of_platforms(platforms);
}

std::vector<FoundDevice> discover_devices_of_sound_drivers() {
  using namespace std::chrono_literals;
  // The exit status of a child process that has loaded its driver successfully. It is not zero,
  // because a broken driver may call exit(0) while loading.
  constexpr int kSurvived = 42;
  const std::vector<std::string> files = driver_files();
  std::vector<pid_t> children;
  for (const std::string& file : files) {
    if (children.emplace_back(fork()) != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Close the worker's sockets in the child. Clients detect the worker's exit by those sockets
    // closing, which a hung child must not prevent.
    close_from(STDERR_FILENO + 1);
    devices_of_drivers({file});
    _exit(kSurvived);
  }
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  std::vector<std::string> sound;
  std::string failed;
  for (std::size_t i = 0; i < files.size(); ++i) {
    int status = 0;
    while (children[i] > 0 && waitpid(children[i], &status, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        kill_and_reap(children[i]);
        break;
      }
      std::this_thread::sleep_for(5ms);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == kSurvived) {
      sound.push_back(files[i]);
    } else {
      failed.append(failed.empty() ? "" : ", ").append(files[i]);
    }
  }
  if (!failed.empty())
    note_warning("leaving out an OpenCL driver that crashes or hangs on loading: " + failed);
  return devices_of_drivers(sound);
}

}  // namespace offblas
