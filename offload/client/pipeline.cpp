#include "offload/client/pipeline.hpp"

#include "problem/parts.hpp"

namespace offblas {

Pipeline::Pipeline(WorkerProcess& worker, const command::Open& device, int lanes)
    : Pipeline(worker, device, lanes, worker.take_shared_memory()) {}

Pipeline::Pipeline(WorkerProcess& worker, const command::Open& device, int lanes, Descriptor memory)
    : worker_(worker),
      channel_(worker.channel()),
      spin_(device.pipeline.spin_microseconds),
      uploads_(Pipe::Direction::up, channel_, memory.get(), device.pipeline),
      downloads_(Pipe::Direction::down, channel_, memory.get(), device.pipeline),
      lanes_(lanes - 1, channel_.client_bell, spin_, [this] { return copy_piece(); }) {
  run(device);
}

// Uploads come first, because everything else waits for them.
bool Pipeline::copy_piece() {
  if (uploads_.copy_piece()) return true;
  if (!downloads_.copy_piece()) return false;
  if (downloads_.is_drained()) channel_.client_bell.ring();
  return true;
}

template <class Condition>
void Pipeline::copy_until(Condition is_met) {
  Doorbell& bell = channel_.client_bell;
  for (std::uint32_t seen = bell.rings(); !is_met(); seen = bell.rings()) {
    if (!copy_piece()) worker_.wait(seen, spin_);
  }
}

void Pipeline::run(const Command& command) {
  copy_until([&] { return submitted_ - channel_.completed < Channel::kQueueLength; });
  channel_.queue[static_cast<std::size_t>(submitted_ % Channel::kQueueLength)] = command;
  channel_.submitted = ++submitted_;
  channel_.worker_bell.ring();
}

void Pipeline::upload(const MatrixView& from, const Region& to) {
  uploads_.push({from.by_columns()});
  run(command::Upload{to});
  channel_.client_bell.ring();
}

void Pipeline::download(const Region& from, const Problem& problem, const Block& block) {
  downloads_.push({in_delivery_order(problem, block).by_columns(), problem.beta});
  run(command::Download{from});
}

void Pipeline::finish() {
  copy_until([&] { return channel_.completed == submitted_ && downloads_.is_drained(); });
}

void Pipeline::abandon() {
  uploads_.close();
  downloads_.close();
}

}  // namespace offblas
