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
    for (const Precision precision : kPrecisions) {
      if (word[0] == letter_of(precision))
        request.kernels.push_back({precision, word.ends_with("-lapack")});
    }
  }
  return request;
}

void start_warm_up(const Settings& settings, std::span<const KernelKey> kernels) noexcept try {
  std::vector<std::string> words{std::string(kProtocol), settings.database.user,
                                 settings.cache_folder, settings.device, std::to_string(getpid())};
  for (const KernelKey key : kernels)
    words.push_back(letter_of(key.precision) + std::string(key.needs_lapack ? "-lapack" : ""));
  spawn_orphan(locate_installation().warm_up, std::move(words),
               private_launch(settings).environment);
} catch (const std::bad_alloc&) {
  // The program's own start goes on.
}

void start_worker_ahead(const Settings& settings) {
  if (settings.mode == Mode::host || !settings.shares_worker) return;
  std::vector<KernelKey> kernels{{Precision::f64}};
  for (const bool is_lapack : {false, true}) {
    const PerPrecision<bool> cached = cached_precisions(settings.cache_folder, is_lapack);
    for (const Precision precision : kPrecisions) {
      if (cached[index_of(precision)]) kernels.push_back({precision, is_lapack});
    }
  }
  start_warm_up(settings, kernels);
}

}  // namespace offblas
