#pragma once

#include <set>

#include "tuner/context.hpp"

namespace offblas {

// Climbs from the best variants so far to their neighbours, for one precision. The profile's first
// kernel is always one that has been checked, and has beaten the one before it.
class KernelSearch {
 public:
  KernelSearch(TuningContext& context, Precision precision, Shapes shapes);

  Precision precision() const { return precision_; }
  const std::string& chapter() const { return chapter_; }  // Of the journal.
  const std::vector<WeightedCase>& cases() const { return cases_; }
  const WeightedCase& first_case() const { return first_cases_.front(); }

  // Nothing while no variant has worked.
  std::optional<Setup> best() const;
  double best_rate() const { return best_rate_; }

  // Builds the variant that `begin` needs. Several searches may do this at once.
  void fill_cache() const;

  // Measures and stores the rates of the first of the profile's variants that works.
  void begin();

  // Builds up to `width` candidates side by side, and times them in turn. False if there are none.
  bool play_round(std::size_t width);

  // Stores the kernel as the first of its precision.
  void promote(const KernelParameters& kernel, double rate);

  // What another round is worth beside other searches'.
  double promise() const;

 private:
  Setup setup_with(const KernelParameters& kernel) const;
  std::string label(const KernelParameters& kernel) const;
  std::vector<KernelParameters> ranking() const;
  std::vector<KernelParameters> next_candidates(std::size_t width) const;
  bool challenge(const KernelParameters& kernel, std::unique_ptr<Benchmark> benchmark);

  TuningContext& context_;
  Precision precision_;
  Shapes shapes_;
  std::string chapter_;
  std::vector<WeightedCase> cases_, first_cases_;
  double sized_for_rate_ = 0;
  std::optional<KernelParameters> best_;
  double best_rate_ = 0;
  std::set<std::string> challenged_;
  int barren_rounds_ = 0;  // In a row.
};

}  // namespace offblas
