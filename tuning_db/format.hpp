#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "tuning_db/device_info.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// The version of the database's file format that this build writes, and the newest that it reads.
// docs/profiles.md describes the format.
inline constexpr int kFormatVersion = 1;
// The size limit of one database file. Larger files are neither read nor written.
inline constexpr std::size_t kLargestFileBytes = 1 << 20;

// The JSON key and the member of each size that floating-point multiply kernels (KernelParameters)
// and int8 ones (Int8Kernel) have in common. Both reading and writing a database file use the list.
template <class Kernel>
inline constexpr std::array kKernelSizeFields{
    std::pair{"tile_m", &Kernel::tile_m}, std::pair{"tile_n", &Kernel::tile_n},
    std::pair{"tile_k", &Kernel::tile_k}, std::pair{"item_m", &Kernel::item_m},
    std::pair{"item_n", &Kernel::item_n}, std::pair{"stages", &Kernel::stages}};

// Whether `name` refers to the device: either it is the device's present name, or another version
// of the device's driver is known to call the device so. Case is ignored.
bool is_name_of(const DeviceInfo& device, std::string_view name);

// The functions below read the JSON of the tuning database. On invalid input each throws an
// exception whose message names the field at fault.

// Parses the text of one database file, which may contain comments, and checks that its
// "format_version" is one that this build reads. The other fields are not validated.
nlohmann::json parse_document(std::string_view text);
// Reads the database file at `path`, and parses it with parse_document.
nlohmann::json read_document(const std::string& path);

// Compares the "match" object of a database file with a device and the CPU's model name. Returns
// nothing if the file does not apply to them. Otherwise a higher score means a more specific match:
// for example, a file for the device's name scores above a file for its vendor.
std::optional<int> match_score(const nlohmann::json& layer, const DeviceInfo& device,
                               const std::string& processor);

// Converts the merged JSON of all files that apply to a device into a Profile, validating each
// field.
Profile read_profile(const nlohmann::json& merged_layers);
// Converts the JSON object of one multiply kernel into its parameters, and validates them.
KernelParameters read_kernel(const nlohmann::json& fields);

}  // namespace offblas
