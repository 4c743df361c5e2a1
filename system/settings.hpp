#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/log.hpp"
#include "system/ranks.hpp"

namespace offblas {

enum class Mode { automatic, host, device };

enum class Fp64Mode { automatic, native, emulated };

struct DatabaseFolders {
  std::string user{};               // Empty when the user has no home.
  std::vector<std::string> site{};  // A later one overrides an earlier.
};

// Everything that the environment says. docs/settings.md lists the variables.
struct Settings {
  Mode mode = Mode::automatic;
  Fp64Mode fp64 = Fp64Mode::automatic;
  bool reproducible = false;
  bool shares_worker = true;
  Log log;
  std::string device;  // Empty for the best GPU.
  std::optional<std::int64_t> device_memory;
  std::optional<int> copy_thread_limit;
  std::optional<int> blas_thread_limit;
  Ranks ranks;
  std::string host_blas;
  DatabaseFolders database;
  std::string cache_folder;  // Empty when the user has no home.
  std::string report_file;
  std::string ledger_folder;  // Set by `offblas run`, which collects the counts there.
  std::string trace_file;
  std::vector<std::string> complaints;  // One for each value that was ignored.
};

Settings parse_settings(const VariableLookup& lookup);

// Reads this process's environment and warns of the values that it ignores.
Settings settings_from_environment();

// "512M", "4 GiB", "1.5g" or a plain number of bytes. Units are powers of 1024.
std::optional<std::int64_t> parse_byte_size(std::string_view text);

}  // namespace offblas
