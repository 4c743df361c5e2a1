#pragma once

#include <sys/types.h>

#include <atomic>
#include <span>

#include "heuristics/shared_worker.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// What a worker shows to all its clients, and to any process that asks. Only the worker writes it.
struct Board {
  static constexpr std::size_t kMaxClients = 256;

  struct alignas(64) Client {
    std::atomic<pid_t> process;  // Zero for a free entry.
    std::atomic<int> is_in_call;
    std::atomic<Index> device_bytes;
    // Of its unfinished commands. Zero while it holds up its own work, as a stopped client does.
    std::atomic<double> link_bytes;
    PerPrecision<std::atomic<double>> flops;
  };

  DeviceInfo device;  // Valid once it is open.
  std::atomic<int> is_open;
  PerPrecision<std::atomic<unsigned long>> built_programs;  // The bits of a ProgramSet.
  std::atomic<int> spare_rings;
  std::atomic<Index> memory_budget, pinned_bytes;
  std::atomic<std::size_t> entries_used;  // None beyond these has ever been taken.
  std::array<Client, kMaxClients> entries;

  std::span<const Client> clients() const {
    return std::span(entries).first(std::min(entries_used.load(), kMaxClients));
  }

  SharedWorker summary() const;
  DeviceLoad load_beside(pid_t process) const;
};

}  // namespace offblas
