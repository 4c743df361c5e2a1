#include "offload/worker/server.hpp"

#include <malloc.h>
#include <sched.h>

#include <future>

#include "offload/protocol/mapping.hpp"
#include "offload/worker/compute_engine.hpp"
#include "offload/worker/driver_probe.hpp"
#include "offload/worker/lending_engine.hpp"
#include "offload/worker/ring_engine.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// One thread polls the driver's events and the client's counters. Waiting inside the driver would
// take a spinning thread for each queue, away from the copy threads.
class Server {
 public:
  Server(Channel& channel, const FoundDevice& found, const PipelineParameters& pipeline)
      : channel_(channel),
        spin_(pipeline.spin_microseconds),
        idle_lifetime_(1s * pipeline.idle_seconds),
        memory_(kChannelDescriptor, kRingsOffset, mapped_bytes(pipeline)),
        populated_(std::async(std::launch::async | std::launch::deferred,
                              [this, &pipeline] {
                                if (!pipeline.is_direct)
                                  populate(memory_.data(), mapped_bytes(pipeline));
                              })),
        device_(found, channel.cache_folder.str(), channel.timeline),
        uploads_(make_engine(Direction::up, channel.uploads, pipeline)),
        downloads_(make_engine(Direction::down, channel.downloads, pipeline)),
        kernels_(pipeline.compute_queues, device_, scoreboard_) {
    populated_.wait();
    if (pipeline.is_direct) {
      device_.share_pools(memory_.data());
    } else {
      device_.pin(memory_.data(), mapped_bytes(pipeline));
    }
  }

  void run() {
    for (Clock::time_point last_progress = Clock::now();;) {
      const std::uint32_t seen = channel_.worker_bell.rings();
      if (step()) {
        last_progress = Clock::now();
        continue;
      }
      const Clock::duration quiet = Clock::now() - last_progress;
      if (quiet < spin_) {
        sched_yield();
      } else if (uploads_->is_busy() || downloads_->is_busy() || kernels_.is_busy()) {
        // Polling slows as a kernel runs longer, so the delay stays a small share of its time.
        const auto nap = std::chrono::duration_cast<std::chrono::microseconds>(quiet / 32);
        channel_.worker_bell.wait(seen, 0us, std::min(nap, 2000us));
      } else if (Phase idle = Phase::idle;
                 quiet > idle_lifetime_ &&
                 channel_.phase.compare_exchange_strong(idle, Phase::retired)) {
        return;
      } else {
        channel_.worker_bell.wait(seen, 0us, idle_lifetime_ / 4);
      }
    }
  }

 private:
  std::unique_ptr<TransferEngine> make_engine(Direction direction, RingCounters& stream,
                                              const PipelineParameters& pipeline) {
    if (pipeline.is_direct)
      return std::make_unique<LendingEngine>(direction, stream, device_, scoreboard_);
    std::byte* ring = memory_.data() + (direction == Direction::up ? 0 : pipeline.ring_bytes);
    return std::make_unique<RingEngine>(direction, stream, ring, pipeline, device_, scoreboard_);
  }

  bool step() {
    const bool accepted = accept();
    bool moved = uploads_->collect();
    moved |= downloads_->collect();
    const bool computed = kernels_.collect();
    bool issued = uploads_->issue();
    issued |= downloads_->issue();
    // Looking through the waiting kernels is the costly part, so it happens only after a change.
    may_launch_ = (may_launch_ || accepted || moved || computed) && kernels_.issue();
    const bool completed = channel_.completed != scoreboard_.first_unfinished();
    if (completed) channel_.completed = scoreboard_.first_unfinished();
    if (moved || completed) channel_.client_bell.ring();
    return accepted || moved || computed || issued || may_launch_;
  }

  bool accept() {
    const Index next = scoreboard_.added();
    if (next == channel_.submitted) return false;
    const Command command = channel_.queue[static_cast<std::size_t>(next % Channel::kQueueLength)];
    return std::visit([this](const auto& each) { return accept(each); }, command);
  }

  bool accept(const command::Upload& upload) {
    uploads_->accept(scoreboard_.add(upload), upload.to);
    return true;
  }
  bool accept(const command::Download& download) {
    downloads_->accept(scoreboard_.add(download), download.from);
    return true;
  }
  bool accept(const command::Open& open) {
    return run_alone(open, [] {});  // The constructor has done it.
  }
  bool accept(const command::Reserve& reserve) {
    return run_alone(reserve, [&] { device_.reserve(reserve); });
  }
  bool accept(const command::Prepare& variant) {
    return run_alone(variant, [&] {
      try {
        device_.prepare(variant);
        channel_.refusal = "";
        channel_.flushes_subnormals = device_.flushes_subnormals() ? 1 : 0;
      } catch (const std::exception& error) {
        if (is_out_of_memory(error)) throw;  // That may pass, so the variant is not to blame.
        channel_.refusal = describe(error);
      }
      malloc_trim(0);  // The driver's compiler leaves tens of megabytes behind.
    });
  }
  template <class KernelCommand>
  bool accept(const KernelCommand& kernel) {
    kernels_.accept(scoreboard_.add(kernel));
    return true;
  }

  template <class Action>
  bool run_alone(const Command& command, Action action) {
    if (scoreboard_.first_unfinished() != scoreboard_.added()) return false;
    action();
    scoreboard_.finish(scoreboard_.add(command));
    return true;
  }

  Channel& channel_;
  std::chrono::microseconds spin_, idle_lifetime_;
  Mapping memory_;
  std::future<void> populated_;  // While the driver makes its context.
  Device device_;
  Scoreboard scoreboard_;
  std::unique_ptr<TransferEngine> uploads_, downloads_;
  ComputeEngine kernels_;
  bool may_launch_ = false;
};

}  // namespace

void serve(Channel& channel) {
  set_warning_listener([&channel](const std::string& words) { channel.note_warning(words); });
  const Drivers drivers = channel.isolates_drivers ? probe_drivers() : Drivers{};
  if (!drivers.lost.empty()) {
    note_warning("leaving out an OpenCL driver that crashes or hangs on loading: " + drivers.lost);
  }
  const std::vector<FoundDevice> devices =
      channel.isolates_drivers ? devices_of(drivers.sound) : discover_devices();
  channel.device_count = std::min(devices.size(), Channel::kMaxDevices);
  for (std::size_t i = 0; i < channel.device_count; ++i) channel.devices[i] = devices[i].info;
  channel.phase = Phase::busy;
  channel.client_bell.ring();

  for (std::uint32_t seen = channel.worker_bell.rings(); channel.submitted == 0;
       seen = channel.worker_bell.rings()) {
    channel.worker_bell.wait(seen, 0us, 1s);
  }
  const auto open = std::get<command::Open>(channel.queue[0]);
  // Never destroyed: releasing objects under commands in flight can hang a driver that has failed.
  static auto* const server = new Server(channel, devices.at(open.device), open.pipeline);
  try {
    server->run();
  } catch (const std::exception& error) {
    channel.ran_out_of_memory = is_out_of_memory(error, devices[open.device].info) ? 1 : 0;
    throw;
  }
}

}  // namespace offblas
