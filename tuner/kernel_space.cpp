#include "tuner/kernel_space.hpp"

#include <cstdlib>

#include "kernels/pack/packed_layout.hpp"

namespace offblas {
namespace {

using Kernel = KernelParameters;

// The compute capabilities of two generations of NVIDIA GPUs, as in sm_80 and sm_90.
constexpr int kAmpere = 80;
constexpr int kHopper = 90;

// The local (shared) memory that one work-group can have on Hopper. NVIDIA's OpenCL driver reports
// only 48 KiB, but lets a kernel use all that the hardware has.
constexpr Index kHopperLocalBytes = 227 << 10;

// The number in an NVIDIA architecture's name, such as 90 for sm_90. Zero for other makers'
// devices.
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
    // The accumulators must stay in registers, and may take half of them: 512 bytes for a
    // work-item, and 128 KiB for a compute unit.
    const Index group_sum_bytes = layout.computed_bytes() * kernel.tile_m * kernel.tile_n;
    if (group_sum_bytes > 128 << 10 || group_sum_bytes > Index{512} * kernel.group_items())
      return false;
  }
  if (kernel.form == KernelForm::portable) {
    // The most vector multiply-adds in one unrolled step along k. More take the compiler minutes.
    constexpr Index kLongestUnrolledStep = 2048;
    // The kernel must not fill local memory completely, since the driver may add a few bytes.
    return staged_bytes < device.local_memory_bytes &&
           item_terms * kernel.tile_k / kernel.vector_width <= kLongestUnrolledStep;
  }
  if (kernel.form == KernelForm::mfma) return device.architecture.view() == "cdna";
  // Splitting floats into three bfloat16 terms (cells > 1) is allowed only on Hopper. The rounding
  // of the bfloat16 matrix units differs between generations, and only Hopper's has been measured.
  if (kernel.cells > 1 && compute_capability(device) != kHopper) return false;
  const bool needs_hopper = kernel.fragment_rows >= 16 || kernel.stages > 0;
  return compute_capability(device) >= (needs_hopper ? kHopper : kAmpere) && kernel.tile_k <= 64 &&
         staged_bytes < (compute_capability(device) == kHopper ? kHopperLocalBytes
                                                               : device.local_memory_bytes);
}

std::vector<Kernel> archetypes(const DeviceInfo& device) {
  constexpr KernelForm kPortable = KernelForm::portable;
  // Each variant below lists: form, tile_m, tile_n, tile_k, item_m, item_n, stages, vector_width,
  // and for NVIDIA's matrix units fragment_rows and cells (3 splits each float into bfloat16
  // terms).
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
  // Each step is a set of sizes that are doubled or halved together.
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
  Kernel& transposed = found.emplace_back(kernel);
  std::swap(transposed.tile_m, transposed.tile_n);
  std::swap(transposed.item_m, transposed.item_n);
  return found;
}

}  // namespace offblas
