#include "heuristics/sharing.hpp"

#include <cmath>
#include <numeric>

#include "problem/parts.hpp"

namespace offblas {
namespace {

constexpr Seconds kShortestShared = 0.01;  // Threads must start, and caches fill.
constexpr double kLongestWorthwhile = 0.85;
constexpr double kSlowestHelper = 5;
constexpr int kRefinements = 3;

Seconds longest(std::span<const Share> shares) {
  Seconds time = 0;
  for (const Share& share : shares) time = std::max(time, share.predicted);
  return time;
}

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
  // Every device needs one whole operand, so its speed on a part is less than on the whole.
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
  // Its threads wait for each other, so one that shares a core holds up all.
  constexpr double kWaitingForOne = 1.3;
  if (threads + std::ceil(busy_cores) <= cores) return 1;
  return kWaitingForOne * threads / std::max(cores - busy_cores, 0.1);
}

}  // namespace offblas
