#pragma once

#include <set>

#include "tuner/context.hpp"

// The tuner's three searches: for multiply kernels, for int8 kernels, and for the pipeline.

namespace offblas {

// A hill-climbing search for the fastest variant of the multiply kernel in one precision. It tries
// the neighbours of the best variants so far. The first kernel in the stored profile is always one
// that has given correct results, and has beaten its predecessor.
class KernelSearch {
 public:
  KernelSearch(TuningContext& context, Precision precision, Shapes shapes);

  Precision precision() const { return precision_; }
  // The name of this search's section in the tuning journal.
  const std::string& chapter() const { return chapter_; }
  // The products on which kernels are timed at present. They grow when a much faster kernel is
  // found.
  const std::vector<WeightedCase>& cases() const { return cases_; }
  // The leading product as `begin` sized it, on which the times before and after tuning are taken.
  const WeightedCase& first_case() const { return first_cases_.front(); }

  // The fastest kernel so far, with the current pipeline parameters. Nothing while no variant has
  // worked.
  std::optional<Setup> best() const;
  double best_rate() const { return best_rate_; }  // In flops per second.

  // Compiles the profile's first variant into the kernel cache, so that `begin` need not wait for
  // the compiler. The searches of several precisions may do this in parallel.
  void prebuild() const;

  // Sets the baseline: finds the first of the profile's variants that works, and measures and
  // stores its rates.
  void begin();

  // Runs one round of the search: compiles up to `width` untried variants in parallel, times them
  // one by one, and promotes any that beats the best. Returns false if no untried variant was left.
  bool play_round(std::size_t width);

  // Makes `kernel`, which runs at `rate` flops per second, the best of this search, and stores it
  // first in the profile's list for this precision.
  void promote(const KernelParameters& kernel, double rate);

  // How much another round of this search is worth compared with the other precisions' searches. It
  // falls with each round that finds nothing better.
  double priority() const;

 private:
  Setup setup_with(const KernelParameters& kernel) const;
  std::string label(const KernelParameters& kernel) const;
  std::vector<KernelParameters> ranking() const;
  std::vector<KernelParameters> next_candidates(std::size_t width) const;
  bool challenge(const KernelParameters& kernel, std::unique_ptr<Benchmark> benchmark);

  TuningContext& context_;
  Precision precision_;
  Shapes shapes_;  // The products to tune for. Empty means large squares.
  std::string chapter_;
  std::vector<WeightedCase> cases_, first_cases_;
  double sized_for_rate_ = 0;  // The flops per second for which `cases_` were sized.
  std::optional<KernelParameters> best_;
  double best_rate_ = 0;
  std::set<std::string> challenged_;  // The variants that have led, or raced against the leader.
  int fruitless_rounds_ = 0;          // Rounds in a row that have found no better kernel.
};

// Searches for the fastest int8 kernel for emulating fp64, to work beside the multiply kernel in
// `native`. It tries the variants that the profile lists, and then the neighbours of each new best.
// The fastest is stored in the device's profile, with its rates.
void search_emulation(TuningContext& context, const Setup& native);

// Tunes the transfer pipeline (buffer sizes, queues and copy threads), one parameter at a time. A
// change is kept if it speeds up whole calls in two separate races, and slows no other precision.
// Each of `searches` must have a best kernel. The races use the first, and the rest only check for
// losses.
void search_pipeline(TuningContext& context, std::span<KernelSearch* const> searches);

}  // namespace offblas
