#pragma once

#include <functional>
#include <span>
#include <vector>

#include "heuristics/task.hpp"

namespace offblas {

// Less than this is not worth asking the partners about.
inline constexpr double kSmallestSharedFlops = 1e8;

// The host or a device, as the time that it would take for a part while the others work too.
using Partner = std::function<Seconds(const Problem&)>;

struct Share {
  std::size_t partner;
  Problem part;
  Seconds predicted;
};

// Cuts the result so that the partners end together. Empty unless two or more get a part.
std::vector<Share> share_out(const Problem& problem, std::span<const Partner> partners);

// Whether these shares should end clearly before the best partner would alone.
bool is_worth_sharing(std::span<const Share> shares, Seconds alone);

// Whether a call is long enough for that, and a partner fast enough to be asked.
bool could_help(Seconds partner_alone, Seconds best_alone);

// How much slower the host BLAS is while devices keep `busy_cores` of the cores busy.
double host_crowding(int threads, int cores, double busy_cores);

}  // namespace offblas
