#pragma once

#include "cblas_shim/routines.hpp"
#include "offload/client/offloader.hpp"

namespace offblas {

// What ran where in this process. It takes no lock, so it is safe at exit and after fork.
class Report final : public DeviceObserver {
 public:
  void count(Routine routine, bool on_device) {
    Calls& calls = calls_[index_of(routine)];
    (on_device ? calls.on_device : calls.on_host).fetch_add(1, std::memory_order_relaxed);
  }

  void device_opened(const DeviceInfo& device) override;
  void device_faulted() override { ++faults_; }

  void reset();

  // Adds one JSON line, unless there were no calls. Throws if the file cannot be written.
  void append_to(const std::string& path) const;

 private:
  struct Calls {
    std::atomic<std::uint64_t> on_device = 0, on_host = 0;
  };

  std::array<Calls, kRoutineNames.size()> calls_;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<const std::string*> device_ = nullptr;  // Never freed: it is read at exit.
};

}  // namespace offblas
