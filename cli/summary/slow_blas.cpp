#include "cli/summary/slow_blas.hpp"

#include <sys/utsname.h>

#include <filesystem>

#include "heuristics/cost_model.hpp"
#include "host/binding/finder.hpp"
#include "system/clock.hpp"
#include "system/machine.hpp"
#include "tuner/host_rates.hpp"
#include "workload/operands.hpp"

namespace offblas::cli {
namespace {

// A library is slow if the installed one is this many times as fast, which is beyond the noise of a
// timing and the differences between good libraries.
constexpr double kSlowBesideInstalled = 2;
// Without another library to time, the yardstick is the cost model's guess for a recent core. That
// needs a wider margin, since this CPU may be an old one.
constexpr double kSlowBesideGuess = 4;

std::string real_path(const std::string& path) {
  std::error_code missing;
  const std::string real = std::filesystem::canonical(path, missing);
  return missing ? path : real;
}

std::string path_of_library(void* library) {
  Dl_info object{};
  return dladdr(find_function(library, "dgemm_"), &object) != 0 ? real_path(object.dli_fname) : "";
}

bool is_this_machine(const std::string& node) {
  utsname system{};
  return uname(&system) == 0 && node == system.nodename;
}

// The flops per second of the installed library on the program's best call, with as many threads.
// The sizes are capped to keep the wait short, which can only lower the rate.
double rate_of_installed(const DefaultHost& installed, const HostLibrary::BestCall& best,
                         const Settings& settings) {
  constexpr Index kLargestSize = 800;
  std::array<Index, 3> sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = std::clamp<Index>(best.sizes.at(i), 1, kLargestSize);
  // A solver's time is that of its factorisation.
  const std::string family =
      best.routine.ends_with("sv") ? best.routine.substr(1, 2) + "trf" : best.routine.substr(1);
  const Case shape = make_case(best.precision(), family, sizes);
  if (const auto request_threads = default_host_kind(settings).request_threads)
    request_threads(std::min(best.threads, installed.threads));
  Operands operands(shape);
  Seconds fastest = INFINITY;
  for (int run = 0; run < 3; ++run) {
    operands.refresh_result();
    fastest = std::min(
        fastest, seconds_of([&] { operands.call(installed.library, /*takes_batches=*/false); }));
  }
  return shape.flops() / fastest;
}

// An OpenBLAS that is older than the CPU does not recognise it, and falls back on kernels for the
// Pentium 4.
bool has_mistaken_the_cpu([[maybe_unused]] void* library) {
#if defined(__x86_64__)
  const auto core = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_corename"));
  return core != nullptr && folded(core()) == "prescott" && __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

// Says why a library counts as slow and what to do about it, or returns nothing if it is not slow.
std::optional<std::string> verdict_on(const std::string& path, const HostLibrary& library) {
  const HostLibrary::BestCall& best = library.best;
  const double usual_rate =
      host_speed({}, "other", best.threads).flops_rate[index_of(best.precision())];
  // No library is that many times as fast as one which is well above the guess, so spare the
  // timing.
  if (best.flops_rate >= 2 * usual_rate) return std::nullopt;
  // The host library keeps a reference to the settings.
  static const Settings settings = parse_settings(secure_getenv);
  const std::string replacement = library.has_wide_integers
                                      ? "a recent OpenBLAS with 64-bit integers (libopenblas64)"
                                      : "a recent OpenBLAS";
  if (const DefaultHost installed =
          is_this_machine(best.node) ? default_host(settings) : DefaultHost{};
      installed.library != nullptr) {
    const std::string installed_path = path_of_library(installed.library);
    const double rate = installed_path != path ? rate_of_installed(installed, best, settings) : 0;
    if (rate > kSlowBesideInstalled * best.flops_rate) {
      return fmt::format("The installed {} reaches {:.0f} GFLOP/s on this CPU. {}",
                         installed.name == "openblas" ? "OpenBLAS" : "BLAS", rate / 1e9,
                         library.has_wide_integers
                             ? "Set OFFBLAS_HOST_BLAS to " + replacement + "."
                             : "To use it, set OFFBLAS_HOST_BLAS=" + installed_path);
    }
    // Debian's libblas.so.3 is a thin layer over the libopenblas beside it.
    const bool is_installed = std::filesystem::path(installed_path).parent_path() ==
                              std::filesystem::path(path).parent_path();
    if (is_installed && has_mistaken_the_cpu(installed.library))
      return "It does not recognise this CPU. Set OPENBLAS_CORETYPE=Haswell, or install " +
             replacement + ".";
  }
  const bool is_optimised = std::ranges::any_of(
      std::array{"openblas", "mkl", "blis", "flexiblas", "armpl", "nvpl"},
      [&](const char* name) { return folded(path).find(name) != std::string::npos; });
  if (is_optimised || kSlowBesideGuess * best.flops_rate > usual_rate) return std::nullopt;
  return fmt::format(
      "An optimised BLAS reaches about {:.0f} GFLOP/s. Install {}, and set OFFBLAS_HOST_BLAS to "
      "its path.",
      usual_rate / 1e9, replacement);
}

}  // namespace

std::optional<std::string> slow_blas_notice(const Summary& summary) try {
  // Only the library with the most time is judged, and only if that time is worth a user's effort.
  constexpr Seconds kLeastSeconds = 0.5;
  constexpr double kLeastShare = 0.1, kSideBySide = 1.2;
  const auto busiest = std::ranges::max_element(
      summary.host_libraries, {}, [](const auto& each) { return each.second.seconds; });
  if (busiest == summary.host_libraries.end()) return std::nullopt;
  const HostLibrary& library = busiest->second;
  if (library.seconds < std::max(kLeastSeconds, kLeastShare * summary.wall_seconds))
    return std::nullopt;
  // If calls side by side had more threads than there are cores, any library would have been slow.
  const double calls_at_once =
      1 / summary.wall_share_of_calls() / static_cast<double>(summary.node_count());
  if (calls_at_once > kSideBySide && calls_at_once * library.best.threads > usable_cores())
    return std::nullopt;
  const std::string path = real_path(busiest->first);
  const std::optional<std::string> verdict = verdict_on(path, library);
  if (!verdict) return std::nullopt;
  return fmt::format("The program's own BLAS is slow: {} reached at best {:.1f} GFLOP/s on {}. {}",
                     path, library.best.flops_rate / 1e9, counted(library.best.threads, "thread"),
                     *verdict);
} catch (const std::exception&) {
  // The installed library lacks the routine, or the report names one that cannot be timed.
  return std::nullopt;
}

}  // namespace offblas::cli
