#include "offload/protocol/board.hpp"

namespace offblas {

SharedWorker Board::summary() const {
  SharedWorker worker{.exists = true, .is_open = is_open != 0, .has_spare_rings = spare_rings != 0};
  for (std::size_t precision = 0; precision < kPrecisions.size(); ++precision)
    worker.built_programs[precision] = built_programs[precision].load();
  return worker;
}

DeviceLoad Board::load_of_other_clients(pid_t process) const {
  DeviceLoad load;
  double held_bytes = 0;
  for (const Client& client : clients()) {
    if (client.process == 0 || client.process == process || client.is_in_call == 0) continue;
    held_bytes += static_cast<double>(client.device_bytes - client.resident_bytes);
    double all_work = client.link_bytes;
    load.link_bytes += all_work;
    for (std::size_t precision = 0; precision < kPrecisions.size(); ++precision) {
      const double flops = client.flops[precision];
      load.flops[precision] += flops;
      all_work += flops;
    }
    load.calls += all_work > 0 ? 1 : 0;
  }
  if (held_bytes > 0) load.free_bytes = static_cast<double>(memory_budget) - held_bytes;
  return load;
}

}  // namespace offblas
