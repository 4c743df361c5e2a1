#pragma once

#include <list>

#include "offload/client/factor_check.hpp"
#include "offload/client/factorisation_schedule.hpp"
#include "offload/client/pipeline.hpp"

namespace offblas {

// Factorises on the device, checks the result there, and only then writes it: first the pivots or
// tau, and then whole columns in order. The host can finish from any column.
class Factorisation {
 public:
  Factorisation(const Problem& problem, const TilePlan& plan, Index memory_limit,
                Pipeline& pipeline)
      : problem_(problem), plan_(plan), pipeline_(pipeline), workspace_(pipeline, memory_limit) {}

  // Writes nothing if the matrix is one for the host. After an exception the pipeline must be
  // abandoned before this object ends.
  void run();

  // Exact once the pipeline has finished or been abandoned.
  Index columns_written() const;

 private:
  void fetch(const DeviceView& from, const MatrixView& to);
  MatrixView scratch(Index rows, Index cols);
  MatrixView fetched(const DeviceView& from);
  FactorSample sample_of(const DeviceFactors& factors);
  void write_notes(const MatrixView& notes) const;
  Block part_at(Range cols) const { return problem_.c.shape.trimmed({{0, problem_.m()}, cols}); }

  const Problem& problem_;
  const TilePlan& plan_;
  Pipeline& pipeline_;
  Workspace workspace_;
  std::list<std::vector<std::byte>> scratch_;
  std::optional<Index> elements_before_writing_;
};

}  // namespace offblas
