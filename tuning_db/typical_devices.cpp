#include "tuning_db/typical_devices.hpp"

#include "system/text.hpp"
#include "tuning_db/cards.hpp"

namespace offblas {

DeviceInfo typical_device(std::string_view name) {
  const Card card = card_named(name);
  DeviceInfo device;
  device.name = card.name;
  device.vendor = folded(split(card.name, ' ').front());
  device.architecture = card.architecture;
  device.type = DeviceType::gpu;
  device.has_fp64 = card.fp64_tflops > 0;
  device.compute_units = card.compute_units;
  device.memory_bytes = card.memory_gib << 30;
  device.largest_allocation = device.memory_bytes / 4;
  device.local_memory_bytes = 48 << 10;
  device.largest_group = 1024;
  return device;
}

}  // namespace offblas
