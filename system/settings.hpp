#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/log.hpp"
#include "system/ranks.hpp"

namespace offblas {

// The values of OFFBLAS_MODE: run each call where it is predicted to be faster, always on the host,
// or on the device whenever the routine can run there.
enum class Mode { automatic, host, device };

// The values of OFFBLAS_FP64: whether double-precision products use the device's native fp64
// arithmetic, are emulated on its int8 matrix units, or leave that choice to offblas.
enum class Fp64Mode { automatic, native, emulated };

// The folders of the tuning database, which holds the performance profiles of devices and hosts.
struct DatabaseFolders {
  // The user's own folder. Empty if the user has no home directory.
  std::string user{};
  // The system-wide folders. A later one overrides an earlier one.
  std::vector<std::string> site{};
};

// All settings that offblas takes from environment variables, which docs/settings.md describes.
struct Settings {
  Mode mode = Mode::automatic;
  Fp64Mode fp64 = Fp64Mode::automatic;
  bool reproducible = false;   // OFFBLAS_REPRODUCIBLE: repeated runs must agree bit for bit.
  bool shares_worker = true;   // OFFBLAS_WORKER: other processes may use the same GPU worker.
  bool keeps_resident = true;  // OFFBLAS_RESIDENT: unchanged matrices may stay on the device.
  Log log;
  // OFFBLAS_DEVICE in lower case: a device's index or part of its name, or a list of those. Empty
  // to use the best GPU.
  std::string device;
  std::optional<std::int64_t> device_memory;  // OFFBLAS_DEVICE_MEMORY: a cap, in bytes.
  std::optional<int> copy_thread_limit;       // OFFBLAS_THREADS: a cap on the threads that copy.
  std::optional<int> blas_thread_limit;  // From OPENBLAS_NUM_THREADS, OMP_NUM_THREADS or the like.
  bool asks_for_huge_pages = true;       // False if NUMPY_MADVISE_HUGEPAGE is 0.
  Ranks ranks;
  std::string host_blas;  // OFFBLAS_HOST_BLAS: the library for calls on the host, or empty.
  DatabaseFolders database;
  std::string cache_folder;  // Holds compiled kernels. Empty if the user has no home directory.
  std::string report_file;   // OFFBLAS_REPORT: the file for the report on this process's calls.
  // OFFBLAS_LEDGERS, which `offblas run` sets: the folder in which each process keeps its ledger, a
  // memory-mapped file of call counts and times.
  std::string ledger_folder;
  std::string trace_file;  // OFFBLAS_TRACE: the file for a timeline of each device call.
  std::vector<std::string> complaints;  // A warning for each variable whose value was invalid.
};

// Builds the settings from the variables that `lookup` returns. It prints nothing: invalid values
// are ignored, and listed in `complaints`.
Settings parse_settings(const VariableLookup& lookup);

// Builds the settings from this process's environment, and prints a warning for each invalid value.
Settings settings_from_environment();

// Parses a size such as "512M", "4 GiB", "1.5g" or a plain number, and returns it in bytes. Units
// are powers of 1024. Returns nullopt for an invalid text or a size below one byte.
std::optional<std::int64_t> parse_byte_size(std::string_view text);

}  // namespace offblas
