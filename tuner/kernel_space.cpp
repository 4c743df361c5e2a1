#include "tuner/kernel_space.hpp"

#include <cstdlib>

#include "kernels/pack/packed_layout.hpp"

namespace offblas {
namespace {

using Kernel = KernelParameters;

constexpr int kAmpere = 80;
constexpr int kHopper = 90;

// NVIDIA's driver reports 48 KiB, but a kernel may have all that the hardware has.
constexpr Index kHopperLocalBytes = 227 << 10;

// Zero unless the device is NVIDIA's.
int compute_capability(const DeviceInfo& device) {
  const std::string name = device.architecture.str();
  return name.starts_with("sm_") ? static_cast<int>(std::strtol(name.c_str() + 3, nullptr, 10)) : 0;
}

}  // namespace

bool fits(const Kernel& kernel, Precision precision, const DeviceInfo& device) {
  if (broken_rule(kernel, precision) || kernel.group_items() > device.largest_group) return false;
  const PackedLayout layout{kernel, precision, Operand::left};
  const Index staged_bytes =
      layout.real_bytes() * kernel.stages * kernel.tile_k * (kernel.tile_m + kernel.tile_n);
  const Index item_terms = Index{kernel.item_m} * kernel.item_n;
  if (device.type == DeviceType::gpu) {
    // The sums stay in registers: half of a work-item's, and of a compute unit's.
    const Index group_sum_bytes = layout.computed_bytes() * kernel.tile_m * kernel.tile_n;
    if (group_sum_bytes > 128 << 10 || group_sum_bytes > Index{512} * kernel.group_items())
      return false;
  }
  if (kernel.form == KernelForm::portable) {
    constexpr Index kLongestUnrolledStep = 2048;  // Longer ones take the compiler minutes.
    // The driver may add a few bytes of its own.
    return staged_bytes < device.local_memory_bytes &&
           item_terms * kernel.tile_k / kernel.vector_width <= kLongestUnrolledStep;
  }
  if (kernel.form == KernelForm::mfma) return device.architecture.view() == "cdna";
  // How the bfloat16 units round differs between generations, and only Hopper's was measured.
  if (kernel.cells > 1 && compute_capability(device) != kHopper) return false;
  const bool needs_hopper = kernel.fragment_rows >= 16 || kernel.stages > 0;
  return compute_capability(device) >= (needs_hopper ? kHopper : kAmpere) && kernel.tile_k <= 64 &&
         staged_bytes < (compute_capability(device) == kHopper ? kHopperLocalBytes
                                                               : device.local_memory_bytes);
}

std::vector<Kernel> archetypes(const DeviceInfo& device) {
  constexpr KernelForm kPortable = KernelForm::portable;
  if (device.type == DeviceType::cpu)
    return {{kPortable, 16, 4, 8, 16, 4, 0, 8}, {kPortable, 8, 4, 8, 8, 4, 0, 4}};
  const int fragment_rows = compute_capability(device) >= kHopper ? 16 : 8;
  return {{KernelForm::matrix_unit, 128, 128, 32, 64, 32, 4, 2, 64, 3},
          {KernelForm::mfma, 64, 64, 8, 32, 32},
          {KernelForm::matrix_unit, 64, 64, 64, 32, 32, 2, 2, fragment_rows, 3},
          {KernelForm::matrix_unit, 64, 64, 16, 32, 32, 3, 2, fragment_rows},
          {KernelForm::matrix_unit, 64, 64, 16, 32, 32, 0, 2, fragment_rows},
          {kPortable, 64, 64, 16, 8, 8, 2, 4},
          {kPortable, 64, 64, 8, 4, 4, 1, 2},
          {kPortable, 32, 32, 4, 4, 4, 0, 4}};
}

std::vector<Kernel> neighbours(const Kernel& kernel) {
  using Sizes = std::vector<int Kernel::*>;
  std::vector<Sizes> steps{{&Kernel::tile_m, &Kernel::item_m},
                           {&Kernel::tile_n, &Kernel::item_n},
                           {&Kernel::tile_m},
                           {&Kernel::tile_n},
                           {&Kernel::tile_k},
                           {&Kernel::item_m},
                           {&Kernel::item_n}};
  if (kernel.form == KernelForm::portable) {
    steps.insert(steps.begin(), {&Kernel::tile_m, &Kernel::item_m, &Kernel::vector_width});
    steps.push_back({&Kernel::vector_width});
  }
  std::vector<Kernel> found;
  if (kernel.form == KernelForm::matrix_unit)
    found.emplace_back(kernel).cells = kernel.cells == 1 ? 3 : 1;
  for (const bool grows : {true, false}) {
    for (const Sizes& sizes : steps) {
      Kernel& next = found.emplace_back(kernel);
      for (const auto size : sizes) next.*size = grows ? next.*size * 2 : next.*size / 2;
    }
    found.emplace_back(kernel).stages += grows ? 1 : -1;
  }
  Kernel& turned = found.emplace_back(kernel);
  std::swap(turned.tile_m, turned.tile_n);
  std::swap(turned.item_m, turned.item_n);
  return found;
}

}  // namespace offblas
