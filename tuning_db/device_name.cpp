#include "tuning_db/device_name.hpp"

#include <fmt/format.h>

#include "system/text.hpp"

namespace offblas {
namespace {

// Returns a device's name in lower case, without the parts that change from one version of its
// driver to the next.
std::string model_name(std::string_view full_name) {
  std::string name = folded(full_name);
  // Drop prefixes that depend on the driver's version: older NVIDIA drivers leave out "NVIDIA ",
  // and PoCL has changed its prefix from "pthread-" to "cpu-".
  for (const std::string_view prefix : {"nvidia ", "pthread-", "cpu-"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  // Drop the enabled features that ROCm appends to the name, as in "gfx90a:sramecc+:xnack-".
  if (name.starts_with("gfx")) return name.substr(0, name.find(':'));
  // Drop the versions that Mesa appends, as in "(radeonsi, navi23, LLVM 15.0.7, DRM 3.49, 6.1.0)".
  const std::size_t version_list = name.rfind(" (");
  return name.find(',', version_list) != std::string::npos ? name.substr(0, version_list) : name;
}

}  // namespace

bool is_name_of(const DeviceInfo& device, std::string_view name) {
  const std::string model = model_name(name);
  // Intel's driver names a GPU by its PCI device ID, as in "Intel(R) Graphics [0x56a0]", until a
  // later version knows the brand name. A name with this device's ID therefore matches too.
  const bool has_same_id =
      device.pci_device_id != 0 && model.ends_with(fmt::format("[0x{:04x}]", device.pci_device_id));
  return has_same_id || model == model_name(device.name.view());
}

}  // namespace offblas
