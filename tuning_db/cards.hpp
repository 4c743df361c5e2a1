#pragma once

#include <optional>
#include <string_view>

#include "tuning_db/profile.hpp"

namespace offblas {

// A GPU model that --as can assume, with the published figures of its data sheet.
struct Card {
  // The vendor, as in DeviceInfo, comes first in `name`.
  const char *name, *architecture;
  // The number of compute units, as the vendor's OpenCL driver counts them.
  Index compute_units;
  Index memory_gib;
  // The nominal bandwidths, in GB/s, of the card's memory and of its PCIe link. They are zero for
  // an integrated GPU, which keeps the rates of its profile.
  double memory_gb_per_s, link_gb_per_s;
  // The peak rates in TFLOP/s. Zero for fp64 means that the card has no double precision.
  double fp32_tflops, fp64_tflops;
  // The shipped profile whose name stands for this card too, if any.
  const char* profile = "";
};

// The one shipped GPU profile whose rates were measured.
inline constexpr const char* kMeasuredProfile = "nvidia-sm90";

// Finds a card by its name or by that of a shipped profile. Case, spacing, punctuation and brand
// names are ignored, so "NVIDIA GeForce RTX 4090", "rtx4090" and "4090" are the same card. A size
// at the end, as in "V100 32GB", replaces the card's memory.
std::optional<Card> find_card(std::string_view name);
// Like find_card, but throws an error that lists the valid names.
Card card_named(std::string_view name);

// Replaces the rates in a card's shipped profile, which are cautious guesses for a whole
// architecture, with estimates for this card. Rates that were measured are kept.
void estimate_rates(const Card& card, Profile& profile);

}  // namespace offblas
