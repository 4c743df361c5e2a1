#pragma once

#include "offload/dispatch/shape_histogram.hpp"
#include "offload/dispatch/worker_supervisor.hpp"

namespace offblas {

// A routine in one precision, as the report and the log know it.
struct RoutineId {
  static constexpr std::size_t kLimit = 512;

  std::size_t index;
  const char* name;
};

// What ran where in this process. It takes no lock, so it is safe at exit and after fork.
class Report final : public DeviceObserver {
 public:
  void count(RoutineId id, std::span<const Work> work, Backend backend) {
    tallies_[id.index].name = id.name;
    ++tallies_[id.index].calls[index_of(backend)];
    for (const Work& step : work) shapes_.count(id.index, step);
  }
  void count_emulated(RoutineId id) { ++tallies_[id.index].emulated; }
  void add_time(RoutineId id, Backend backend, Seconds taken, Seconds saved);

  void device_opened(std::size_t index, const DeviceInfo& device) override;
  void device_faulted() override { ++faults_; }

  // Adds one JSON line, unless there were no calls. Throws if the file cannot be written.
  void append_to(const std::string& path, std::optional<int> rank) const;

 private:
  struct Tally {
    std::atomic<const char*> name = nullptr;
    std::array<std::atomic<std::uint64_t>, 2> calls{};  // By back end.
    std::array<std::atomic<Seconds>, 2> seconds{};
    std::atomic<Seconds> saved = 0;
    std::atomic<std::uint64_t> emulated = 0;
  };

  std::array<Tally, RoutineId::kLimit> tallies_;
  ShapeHistogram shapes_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<std::uint64_t> device_indices_ = 0;     // A bit for each.
  std::atomic<const std::string*> device_ = nullptr;  // Never freed: it is read at exit.
};

}  // namespace offblas
