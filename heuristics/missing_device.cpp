#include "heuristics/missing_device.hpp"

#include "system/text.hpp"

namespace offblas {

std::string remedy_for_missing_device(std::span<const DeviceInfo> devices, const Settings& settings,
                                      std::string_view kernel_release) {
  if (!settings.device.empty() && std::ranges::any_of(devices, &DeviceInfo::can_serve))
    return "set OFFBLAS_DEVICE to the index or name of a usable device from `offblas devices`";
  // Under WSL2 the Linux release has a name such as 5.15.167.4-microsoft-standard-WSL2. CUDA works
  // there but NVIDIA's OpenCL does not, so the user would look for a missing driver in vain.
  if (folded(kernel_release).find("microsoft") != std::string::npos) {
    return "use native Linux for an NVIDIA GPU, since NVIDIA has no OpenCL driver for WSL2; for an "
           "Intel GPU, install Intel's (intel-opencl-icd) inside WSL2";
  }
  const auto is_unusable_gpu = [](const DeviceInfo& device) {
    return device.type == DeviceType::gpu && !device.can_serve();
  };
  if (std::ranges::any_of(devices, is_unusable_gpu))
    return "install the OpenCL driver of the GPU's maker, or Mesa's rusticl in place of Clover";
  return "install your GPU's OpenCL driver; in a container, pass the GPU through";
}

}  // namespace offblas
