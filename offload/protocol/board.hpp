#pragma once

#include <sys/types.h>

#include <atomic>
#include <span>

#include "heuristics/shared_worker.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// The status board of a worker process: shared memory that shows the worker's device, its built
// kernels and the load of each client. Only the worker writes the board. Clients, and tools such as
// `offblas devices`, map it read-only.
struct Board {
  static constexpr std::size_t kMaxClients = 256;

  // The board's entry for one client process. Each entry has its own cache line.
  struct alignas(64) Client {
    std::atomic<pid_t> process;       // The client's process ID, or zero if the entry is free.
    std::atomic<int> is_in_call;      // Nonzero while the client is inside an offloaded call.
    std::atomic<Index> device_bytes;  // The device memory that the client's buffers occupy.

    // The part of `device_bytes` that holds resident matrices, which give way to other clients.
    std::atomic<Index> resident_bytes;
    // The bytes to transfer and the flops to compute for the client's unfinished commands. Both are
    // zero while the client itself holds up those commands, as a process stopped by Ctrl-Z does.
    std::atomic<double> link_bytes;
    PerPrecision<std::atomic<double>> flops;
  };

  DeviceInfo device;         // Valid only once `is_open` is nonzero.
  std::atomic<int> is_open;  // Nonzero once the worker has created its OpenCL context.

  // For each precision, the OpenCL programs that the worker has built, as the bits of a ProgramSet.
  PerPrecision<std::atomic<unsigned long>> built_programs;

  // How many pairs of pinned transfer buffers, left by earlier clients, are ready for new clients.
  std::atomic<int> spare_rings;

  // In bytes: the device memory that all clients together may use, and the host memory that the
  // worker has pinned for transfers.
  std::atomic<Index> memory_budget, pinned_bytes;

  // How many of `entries` readers must scan. No later entry has ever been assigned to a client.
  std::atomic<std::size_t> entries_used;
  std::array<Client, kMaxClients> entries;

  // The entries that have ever been assigned. Some of them may be free again.
  std::span<const Client> clients() const {
    return std::span(entries).first(std::min(entries_used.load(), kMaxClients));
  }

  // Summarises how far the worker has started up, which tells a new client the cost of attaching.
  SharedWorker summary() const;

  // Adds up the queued work and the device memory of all clients, other than `process`, that are
  // inside a call.
  DeviceLoad load_of_other_clients(pid_t process) const;
};

}  // namespace offblas
