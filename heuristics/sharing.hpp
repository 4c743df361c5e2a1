#pragma once

#include <functional>
#include <span>
#include <vector>

#include "heuristics/task.hpp"

namespace offblas {

// A call of fewer flops than this is too short to consider dividing it among devices and the host.
inline constexpr double kSmallestSharedFlops = 1e8;

// The host or a device that may compute part of a shared call. The function predicts its time for a
// given part, while the other partners work too.
using Partner = std::function<Seconds(const Problem&)>;

// One partner's part of a call that is divided among devices and the host.
struct Share {
  std::size_t partner;  // An index into the list of partners.
  Problem part;
  Seconds predicted;
};

// Divides the problem's result matrix so that all partners are predicted to finish together.
// Returns no shares unless two or more partners get a part.
std::vector<Share> share_out(const Problem& problem, std::span<const Partner> partners);

// Whether the slowest of these shares is predicted to end clearly before `alone`, the time that the
// fastest partner would take for the whole call.
bool is_worth_sharing(std::span<const Share> shares, Seconds alone);

// Whether a partner is worth including in a shared call: the call is long enough, and the partner
// is not far slower than the best. Both arguments are predicted times for the whole call.
bool could_help(Seconds partner_alone, Seconds best_alone);

// The factor by which a host BLAS with `threads` threads slows down while devices keep `busy_cores`
// of the machine's `cores` busy.
double host_crowding(int threads, int cores, double busy_cores);

}  // namespace offblas
