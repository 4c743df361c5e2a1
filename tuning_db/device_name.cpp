#include "tuning_db/device_name.hpp"

#include <fmt/format.h>

#include "system/text.hpp"

namespace offblas {
namespace {

// A device's name without the parts that change from one version of its driver to the next.
std::string model_in(std::string_view full_name) {
  std::string name = folded(full_name);
  // Older NVIDIA drivers leave out the maker, and PoCL's "pthread-" has become "cpu-".
  for (const std::string_view prefix : {"nvidia ", "pthread-", "cpu-"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  // ROCm appends the features that are switched on, as in "gfx90a:sramecc+:xnack-".
  if (name.starts_with("gfx")) return name.substr(0, name.find(':'));
  // Mesa appends a list of versions, as in "(radeonsi, navi23, LLVM 15.0.7, DRM 3.49, 6.1.0)".
  const std::size_t list = name.rfind(" (");
  return name.find(',', list) != std::string::npos ? name.substr(0, list) : name;
}

}  // namespace

bool is_name_of(const DeviceInfo& device, std::string_view name) {
  const std::string model = model_in(name);
  // Intel's driver calls a GPU "Intel(R) Graphics [0x56a0]" until it learns the brand name.
  const bool has_same_id =
      device.pci_device_id != 0 && model.ends_with(fmt::format("[0x{:04x}]", device.pci_device_id));
  return has_same_id || model == model_in(device.name.view());
}

}  // namespace offblas
