#include "heuristics/sharing.hpp"

#include <cmath>
#include <numeric>

#include "problem/parts.hpp"

namespace offblas {
namespace {

// Shorter calls are not divided among back ends, since threads must start and caches must fill.
constexpr Seconds kShortestShared = 0.01;

// A divided call must take less than this fraction of the time on the fastest back end alone.
constexpr double kLongestWorthwhile = 0.85;

// A back end that is this many times slower than the fastest gets no part of a divided call.
constexpr double kSlowestHelper = 5;
constexpr int kRefinements = 3;  // Rounds of cutting a call and estimating the speeds again.

// The predicted time of the slowest share, which is that of the whole call. `shares` is not empty.
Seconds longest(std::span<const Share> shares) {
  return std::ranges::max(shares, {}, &Share::predicted).predicted;
}

// Cuts the problem `rest` into one part for each partner, in proportion to `speeds`. If the
// remainder is too small to cut again, the partner whose turn it is takes all of it.
std::vector<Share> cut_by(std::span<const double> speeds, Problem rest,
                          std::span<const Partner> partners) {
  std::vector<Share> shares;
  for (std::size_t i = 0; i < speeds.size(); ++i) {
    if (speeds[i] == 0) continue;
    const double others =
        std::accumulate(speeds.begin() + static_cast<Index>(i) + 1, speeds.end(), 0.0);
    const auto parts =
        others > 0 ? part_and_rest(rest, speeds[i] / (speeds[i] + others)) : std::nullopt;
    const Problem part = parts ? parts->front() : rest;
    shares.push_back({i, part, partners[i](part)});
    if (!parts) break;
    rest = parts->back();
  }
  return shares;
}

}  // namespace

std::vector<Share> share_out(const Problem& problem, std::span<const Partner> partners) {
  std::vector<double> speeds;
  for (const Partner& partner : partners) speeds.push_back(problem.flops() / partner(problem));
  std::vector<Share> best;
  // Every device must upload one whole operand however small its part, so its speed on a part is
  // lower than on the whole. Each round therefore takes the speeds from the parts of the last.
  for (int round = 0; round < kRefinements; ++round) {
    const std::vector<Share> shares = cut_by(speeds, problem, partners);
    if (shares.size() < 2) break;
    if (best.empty() || longest(shares) < longest(best)) best = shares;
    for (const Share& share : shares) speeds[share.partner] = share.part.flops() / share.predicted;
  }
  return best;
}

bool is_worth_sharing(std::span<const Share> shares, Seconds alone) {
  return !shares.empty() && longest(shares) < kLongestWorthwhile * alone;
}

bool could_help(Seconds partner_alone, Seconds best_alone) {
  return best_alone > kShortestShared && partner_alone < kSlowestHelper * best_alone;
}

double host_crowding(int threads, int cores, double busy_cores) {
  // The host BLAS's threads wait for each other, so one thread that has to share a core holds up
  // all of them. This factor is the extra slowdown from that waiting.
  constexpr double kWaitingForOne = 1.3;
  if (threads + std::ceil(busy_cores) <= cores) return 1;
  return kWaitingForOne * threads / std::max(cores - busy_cores, 0.1);
}

}  // namespace offblas
