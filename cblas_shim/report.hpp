#pragma once

#include "cblas_shim/routines.hpp"
#include "cblas_shim/shape_histogram.hpp"
#include "offload/client/device_keeper.hpp"

namespace offblas {

// What ran where in this process. It takes no lock, so it is safe at exit and after fork.
class Report final : public DeviceObserver {
 public:
  void count(Routine routine, Job job, Side side) {
    tallies_[index_of(routine)].calls[index_of(side)].fetch_add(1, std::memory_order_relaxed);
    for (const Problem& problem : job) shapes_.count(routine, problem);
  }
  void add_time(Routine routine, Side side, Seconds taken, Seconds saved = 0);

  void device_opened(std::size_t index, const DeviceInfo& device) override;
  void device_faulted() override { ++faults_; }

  // Adds one JSON line, unless there were no calls. Throws if the file cannot be written.
  void append_to(const std::string& path, std::optional<int> rank) const;

 private:
  struct Tally {
    std::array<std::atomic<std::uint64_t>, 2> calls{};  // By side.
    std::array<std::atomic<Seconds>, 2> seconds{};
    std::atomic<Seconds> saved = 0;
  };

  std::array<Tally, kRoutineNames.size()> tallies_;
  ShapeHistogram shapes_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<std::uint64_t> device_indices_ = 0;     // A bit for each.
  std::atomic<const std::string*> device_ = nullptr;  // Never freed: it is read at exit.
};

}  // namespace offblas
