#pragma once

#include <nlohmann/json.hpp>

#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// Values as a file holds them: the reverse of format.hpp.

nlohmann::json fields_of(const KernelParameters& kernel);
nlohmann::json fields_of(const Int8Kernel& kernel);
nlohmann::json fields_of(const EmulationProfile& emulation);
nlohmann::json fields_of(const HostSpeed& host);

// All but the deadlines, which are no matter of speed.
nlohmann::json speed_fields_of(const PipelineParameters& pipeline);

// Four digits say more than any measurement can.
double rounded(double value);

// Indented, with the version and the match first and each object of plain values on one line.
std::string readable_text(const nlohmann::json& document);

}  // namespace offblas
