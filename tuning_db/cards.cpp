#include "tuning_db/cards.hpp"

#include <regex>
#include <stdexcept>

#include "system/text.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas {
namespace {

// The columns are: name, architecture, compute units, memory in GiB, memory and link bandwidth in
// GB/s, and fp32 and fp64 TFLOP/s. The fp64 rate is that of the matrix units if offblas uses them.
constexpr std::initializer_list<Card> kCards{
    {"NVIDIA P100", "sm_60", 56, 16, 732, 16, 9.3, 4.7},
    {"NVIDIA V100", "sm_70", 80, 16, 900, 16, 14, 7},
    {"NVIDIA T4", "sm_75", 40, 16, 320, 16, 8.1, 0.25, "nvidia"},
    {"NVIDIA A100", "sm_80", 108, 40, 1555, 32, 19.5, 19.5, "nvidia-sm80"},
    {"NVIDIA A100 80GB", "sm_80", 108, 80, 1935, 32, 19.5, 19.5},
    {"NVIDIA A10", "sm_86", 72, 24, 600, 32, 31.2, 0.49},
    {"NVIDIA A40", "sm_86", 84, 48, 696, 32, 37.4, 0.58},
    {"NVIDIA RTX A6000", "sm_86", 84, 48, 768, 32, 38.7, 0.6},
    {"NVIDIA L4", "sm_89", 58, 24, 300, 32, 30.3, 0.47},
    {"NVIDIA L40S", "sm_89", 142, 48, 864, 32, 91.6, 1.4},
    {"NVIDIA RTX 6000 Ada", "sm_89", 142, 48, 960, 32, 91.1, 1.4},
    {"NVIDIA H100", "sm_90", 132, 80, 3350, 64, 67, 67, "nvidia-sm90"},
    {"NVIDIA H100 PCIe", "sm_90", 114, 80, 2000, 64, 51, 51},
    {"NVIDIA H200", "sm_90", 132, 141, 4800, 64, 67, 67},
    {"NVIDIA B200", "sm_100", 148, 180, 7700, 64, 75, 37, "nvidia-sm100"},
    {"NVIDIA GeForce RTX 3060", "sm_86", 28, 12, 360, 32, 12.7, 0.2},
    {"NVIDIA GeForce RTX 3070", "sm_86", 46, 8, 448, 32, 20.3, 0.32},
    {"NVIDIA GeForce RTX 3080", "sm_86", 68, 10, 760, 32, 29.8, 0.47, "nvidia-sm86"},
    {"NVIDIA GeForce RTX 3090", "sm_86", 82, 24, 936, 32, 35.6, 0.56},
    {"NVIDIA GeForce RTX 4060", "sm_89", 24, 8, 272, 16, 15.1, 0.24},
    {"NVIDIA GeForce RTX 4060 Ti", "sm_89", 34, 8, 288, 16, 22.1, 0.34},
    {"NVIDIA GeForce RTX 4070", "sm_89", 46, 12, 504, 32, 29.1, 0.46},
    {"NVIDIA GeForce RTX 4070 Ti", "sm_89", 60, 12, 504, 32, 40.1, 0.63},
    {"NVIDIA GeForce RTX 4080", "sm_89", 76, 16, 717, 32, 48.7, 0.76, "nvidia-sm89"},
    {"NVIDIA GeForce RTX 4090", "sm_89", 128, 24, 1008, 32, 82.6, 1.29},
    {"NVIDIA GeForce RTX 5060", "sm_120", 30, 8, 448, 32, 19.2, 0.3},
    {"NVIDIA GeForce RTX 5070", "sm_120", 48, 12, 672, 64, 31, 0.48},
    {"NVIDIA GeForce RTX 5070 Ti", "sm_120", 70, 16, 896, 64, 44, 0.69},
    {"NVIDIA GeForce RTX 5080", "sm_120", 84, 16, 960, 64, 56, 0.88, "nvidia-sm120"},
    {"NVIDIA GeForce RTX 5090", "sm_120", 170, 32, 1792, 64, 105, 1.64},
    {"AMD Radeon RX 6800 XT", "", 36, 16, 512, 32, 20.7, 1.3, "amd"},
    // From RDNA 3 on, the data sheets double the fp32 rate for dual issue, which compilers seldom
    // achieve. These are the rates without it.
    {"AMD Radeon RX 7900 XTX", "rdna3", 48, 24, 960, 32, 30.7, 0.96, "amd-rdna3"},
    {"AMD Radeon RX 9070 XT", "rdna4", 32, 16, 640, 64, 24.3, 0.76, "amd-rdna4"},
    {"AMD Instinct MI210", "cdna", 104, 64, 1638, 32, 22.6, 22.6, "amd-cdna"},
    {"AMD Instinct MI300X", "cdna", 304, 192, 5300, 64, 81.7, 81.7},
    {"Intel Iris Xe", "", 96, 8, 0, 0, 0, 0, "intel"},
    {"Intel Arc A770", "xe_hpg", 512, 16, 560, 32, 17.2, 0, "intel-xe-hpg"},
    {"Intel Arc B580", "xe2", 160, 12, 456, 16, 13.7, 0.85, "intel-xe2"},
    {"Arm Mali-G610", "", 4, 8, 0, 0, 0, 0, "arm-mali"}};

// The assumed fractions of the data sheet's figures that offblas reaches. That of the link is the
// one measured on an H100; the others are guesses.
constexpr double kLinkEfficiency = 0.63, kMemoryEfficiency = 0.85;
constexpr double kFp32Efficiency = 0.55, kFp64Efficiency = 0.7;

std::string letters_and_digits(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

// Reduces a card's name to its model, such as "4090" or "a10080gb". It also drops what nvidia-smi
// adds to a name, as in "NVIDIA A100-SXM4-80GB" and "NVIDIA H100 80GB HBM3".
std::string model_of(std::string_view name) {
  static const std::regex additions(R"(sxm\d?\b|hbm\d?e?\b|generation)");
  static const std::regex brands(
      "^(nvidia|amd|intel|arm)?(geforce|tesla|radeon|instinct|arc)?(rtx|rx)?");
  return std::regex_replace(letters_and_digits(std::regex_replace(folded(name), additions, "")),
                            brands, "");
}

}  // namespace

std::optional<Card> find_card(std::string_view name) {
  constexpr std::size_t kLongestName = 100;
  if (name.size() > kLongestName || letters_and_digits(name).empty()) return std::nullopt;
  // A card that is not listed in a PCIe form of its own is much the same in every form.
  const std::string model = model_of(name);
  for (const std::string& wanted : {model, std::regex_replace(model, std::regex("pcie"), "")}) {
    std::optional<Card> resized;
    for (const Card& card : kCards) {
      const std::string own = model_of(card.name);
      if (wanted == own || letters_and_digits(name) == letters_and_digits(card.profile))
        return card;
      static const std::regex size(R"([1-9]\d{0,2}gb)");
      if (wanted.starts_with(own) && std::regex_match(wanted.substr(own.size()), size)) {
        resized = card;
        resized->memory_gib = std::stol(wanted.substr(own.size()));
      }
    }
    if (resized) return resized;
  }
  return std::nullopt;
}

Card card_named(std::string_view name) {
  if (const std::optional<Card> card = find_card(name)) return *card;
  std::string cards, profiles;
  for (const Card& card : kCards) {
    static const std::regex brands("^[^ ]+ (GeForce |Radeon |Instinct )?");
    cards += (cards.empty() ? "" : ", ") + std::regex_replace(card.name, brands, "");
    if (*card.profile != 0) profiles += (profiles.empty() ? "" : ", ") + std::string(card.profile);
  }
  throw std::invalid_argument("no known GPU is named \"" + std::string(name) +
                              "\". Take the nearest of these cards: " + cards +
                              ". Or name a profile: " + profiles);
}

void estimate_rates(const Card& card, Profile& profile) {
  if (card.link_gb_per_s == 0) return;
  profile.device_bytes_rate = kMemoryEfficiency * card.memory_gb_per_s * 1e9;
  if (profile.name() == kMeasuredProfile) return;
  profile.link_bytes_rate = kLinkEfficiency * card.link_gb_per_s * 1e9;
  for (const Precision precision : kPrecisions) {
    const double tflops = is_double(precision) ? kFp64Efficiency * card.fp64_tflops
                                               : kFp32Efficiency * card.fp32_tflops;
    if (tflops > 0)
      profile.precisions[index_of(precision)].flops_per_compute_unit =
          tflops * 1e12 / static_cast<double>(card.compute_units);
  }
  // The speed of copying belongs to the host, and the latencies mostly to the driver. Taking them
  // from the measured profile keeps the estimates for different cards comparable.
  const Profile measured = find_profile(typical_device(kMeasuredProfile), {}).profile;
  profile.thread_bytes_rate = measured.thread_bytes_rate;
  profile.memory_bytes_rate = measured.memory_bytes_rate;
  if (std::string_view(card.name).starts_with("NVIDIA")) {
    profile.call_seconds = measured.call_seconds;
    profile.column_seconds = measured.column_seconds;
  }
}

}  // namespace offblas
