#include "offload/dispatch/warm_up.hpp"

#include <unistd.h>

#include "offload/transport/spawn.hpp"
#include "offload/transport/worker_launch.hpp"
#include "system/machine.hpp"
#include "tuning_db/kernel_cache.hpp"

namespace offblas {

WarmUp WarmUp::from(std::span<const std::string> words) {
  if (words.size() < 5 || words[0] != kProtocol)
    throw std::runtime_error("offblas-warm-up is started by offblas, not by hand");
  WarmUp request{words[1], words[2], words[3], std::stoi(words[4])};
  for (const std::string& word : words.subspan(5)) {
    const std::optional<Precision> precision = precision_of(word[0]);
    if (!precision) continue;
    const ProgramSet programs(word.substr(1));
    request.kernels.push_back({.precision = *precision,
                               .programs = programs,
                               .can_be_emulated = programs == program_set(ProgramId::multiply)});
  }
  return request;
}

void start_warm_up(const Settings& settings, std::span<const RequiredKernels> kernels) noexcept
    try {
  std::vector<std::string> words{std::string(kProtocol), settings.database.user,
                                 settings.cache_folder, settings.device, std::to_string(getpid())};
  for (const RequiredKernels key : kernels)
    words.push_back(letter_of(key.precision) + key.programs.to_string());
  spawn_orphan(locate_installation().warm_up, std::move(words),
               private_launch(settings).environment);
} catch (const std::bad_alloc&) {
  // Without memory the helper is not started, and the program's own start of the worker goes on.
}

void start_warm_ups_side_by_side(const Settings& settings, RequiredKernels kernels,
                                 const PerPrecision<ProgramSet>& cached) noexcept {
  const ProgramSet uncached = kernels.missing_from(cached) & ~program_set(ProgramId::multiply);
  if (uncached.none()) return start_warm_up(settings, {&kernels, 1});
  for (const ProgramInfo& program : kPrograms) {
    if (uncached[index_of(program.id)])
      start_warm_up(
          settings,
          std::array{RequiredKernels{kernels.precision, program_set(program.id)}, kernels});
  }
}

void start_worker_ahead(const Settings& settings) {
  if (settings.mode == Mode::host || !settings.shares_worker) return;
  std::vector<RequiredKernels> kernels{{Precision::f64}};
  const PerPrecision<ProgramSet> cached = cached_programs(settings.cache_folder);
  // Products come first in every precision, since they are what most programs call first.
  for (const ProgramSet wanted : {program_set(ProgramId::multiply), ProgramSet().set()}) {
    for (const Precision precision : kPrecisions) {
      if (const ProgramSet programs = cached[index_of(precision)] & wanted; programs.any())
        kernels.push_back({precision, programs});
    }
  }
  // An iterative program would make dozens of calls on the host before it repaid this build.
  if (settings.keeps_resident)
    kernels.push_back({Precision::f64, program_set(ProgramId::multiply, ProgramId::resident)});
  start_warm_up(settings, kernels);
}

}  // namespace offblas
