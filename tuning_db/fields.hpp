#pragma once

#include <nlohmann/json.hpp>

#include "tuning_db/profile.hpp"

namespace offblas {

// The fields_of functions convert a part of a profile to the JSON object that a database file holds
// for it, in the file's units. format.hpp declares the functions that read such JSON back.
nlohmann::json fields_of(const KernelParameters& kernel);
nlohmann::json fields_of(const Int8Kernel& kernel);
nlohmann::json fields_of(const EmulationProfile& emulation);
nlohmann::json fields_of(const HostSpeed& host);

// Converts the pipeline parameters that affect speed, and that the tuner searches, to JSON for a
// database file. The deadlines and the worker's idle time are left out.
nlohmann::json tunable_fields_of(const PipelineParameters& pipeline);

// Prepares a measurement for storing: clamps it to the range that a database file accepts, and
// rounds it to four significant digits, which is more than any measurement resolves.
double rounded(double value);

// Formats a database file for people to read and edit: indented JSON, with "format_version" and
// "match" first, and each object or list that holds only plain values on a single line.
std::string readable_text(const nlohmann::json& document);

}  // namespace offblas
