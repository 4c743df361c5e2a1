#include "offload/worker/server.hpp"

#include <sched.h>

#include <future>

#include "offload/protocol/socket.hpp"
#include "offload/worker/compute_engine.hpp"
#include "offload/worker/lending_engine.hpp"
#include "offload/worker/ring_engine.hpp"
#include "system/clock.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;

// A client that has made no move for this long is not counted among those that wait for the device.
constexpr Seconds kStalledSeconds = 0.1;

// The client may change the queue at any time, so only a copy can be validated.
Command read_command(const Channel& channel, Index id, const Holdings& holdings) {
  Command command;
  std::memcpy(&command, &channel.queue[static_cast<std::size_t>(id % Channel::kQueueLength)],
              sizeof command);
  asm volatile("" : : "r"(&command) : "memory");
  validate(command, holdings);
  return command;
}

// One thread polls the driver's events and the client's counters. Waiting inside the driver would
// take a spinning thread for each queue, away from the copy threads.
class Server {
 public:
  Server(Worker& worker, Client& client, Device& device, const command::Open& open,
         std::byte* rings)
      : worker_(worker),
        client_(client),
        channel_(client.channel),
        pipeline_(open.pipeline),
        session_(device, worker.budget, client.entry, channel_, pipeline_, rings,
                 /*has_neighbours=*/worker.options.is_shared()),
        uploads_(make_engine(Direction::up, channel_.uploads, rings)),
        downloads_(make_engine(Direction::down, channel_.downloads, rings)),
        kernels_(pipeline_.compute_queues, session_, scoreboard_) {
    scoreboard_.finish(scoreboard_.add(open));
  }

  void run() {
    for (Seconds last_progress = now(); !client_.has_gone;) {
      const std::uint32_t seen = channel_.worker_bell.rings();
      const bool has_moved = step();
      if (has_moved) last_progress = now();
      const Seconds quiet = now() - last_progress;
      const bool is_busy = uploads_->is_busy() || downloads_->is_busy() || kernels_.is_busy();
      // In this order: a call that has begun since then has sent nothing yet.
      const bool is_between_calls =
          scoreboard_.first_unfinished() == scoreboard_.added() && channel_.phase == Phase::idle;
      publish(!is_between_calls, is_busy || quiet < kStalledSeconds);
      if (has_moved) continue;
      worker_.stay_until(last_progress + pipeline_.idle_seconds);
      if (is_between_calls && worker_.budget.is_short()) session_.free_pools();
      if (Phase idle = Phase::idle; is_between_calls &&
                                    (quiet > pipeline_.idle_seconds || worker_.is_stopping) &&
                                    channel_.phase.compare_exchange_strong(idle, Phase::retired))
        return;
      if (!client_.has_gone) wait(seen, quiet, is_busy);
    }
  }

  void drain() {
    publish(false, false);
    uploads_->drain();
    downloads_->drain();
    kernels_.drain();
  }

  void close() { session_.close(); }

 private:
  std::unique_ptr<TransferEngine> make_engine(Direction direction, RingCounters& stream,
                                              std::byte* rings) {
    if (pipeline_.is_direct)
      return std::make_unique<LendingEngine>(direction, stream, session_, scoreboard_);
    std::byte* ring = rings + (direction == Direction::up ? 0 : pipeline_.ring_bytes);
    return std::make_unique<RingEngine>(direction, stream, ring, pipeline_, session_, scoreboard_);
  }

  void publish(bool is_in_call, bool is_active) {
    Board::Client& entry = client_.entry;
    const DeviceLoad load = is_active ? scoreboard_.backlog() : DeviceLoad{};
    entry.is_in_call.store(is_in_call ? 1 : 0, std::memory_order_relaxed);
    entry.link_bytes.store(load.link_bytes, std::memory_order_relaxed);
    for (std::size_t precision = 0; precision < kPrecisions.size(); ++precision)
      entry.flops[precision].store(load.flops[precision], std::memory_order_relaxed);
  }

  void wait(std::uint32_t seen, Seconds quiet, bool is_busy) {
    // With several clients at work, a spinning thread for each would take the cores that they need.
    const bool is_alone = worker_.board.load_beside(client_.process).calls == 0;
    if (is_alone && 1e6 * quiet < pipeline_.spin_microseconds) {
      sched_yield();
      return;
    }
    // Polling slows as a kernel runs longer, so the delay stays a small share of its time.
    const Seconds nap = is_busy ? std::clamp(quiet / 32, is_alone ? 0 : 100e-6, 2e-3)
                                : std::clamp(quiet, kStalledSeconds, 0.5);
    channel_.worker_bell.wait(seen, 0us, std::chrono::microseconds(std::lround(1e6 * nap)));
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
    const Index next = scoreboard_.added(), submitted = channel_.submitted;
    if (next == submitted) return false;
    if (submitted < next || submitted > scoreboard_.first_unfinished() + Channel::kQueueLength)
      throw InvalidCommand("the count of commands is impossible");
    return std::visit([this](const auto& each) { return accept(each); },
                      read_command(channel_, next, session_.holdings()));
  }

  bool accept(const command::Upload& upload) {
    uploads_->accept(scoreboard_.add(upload), upload.to);
    return true;
  }
  bool accept(const command::Download& download) {
    downloads_->accept(scoreboard_.add(download), download.from);
    return true;
  }
  bool accept(const command::Priority& priority) {
    kernels_.set_priority(priority.is_high);
    scoreboard_.finish(scoreboard_.add(priority));
    return true;
  }
  bool accept(const command::Reserve& reserve) {
    return run_alone(reserve, [&] { session_.reserve(reserve); });
  }
  bool accept(const command::Trace& trace) {
    return run_alone(trace, [&] {
      session_.set_tracing(trace.is_on);
      uploads_->renew_queue();
      downloads_->renew_queue();
      kernels_.renew_queues();
    });
  }
  bool accept(const command::Prepare& variant) {
    return run_alone(variant, [&] {
      try {
        session_.prepare(variant);
        channel_.refusal = "";
      } catch (const std::exception& error) {
        if (is_out_of_memory(error)) throw;  // That may pass, so the variant is not to blame.
        channel_.refusal = describe(error);
      }
    });
  }
  static bool accept(const command::Open&) { return false; }  // Validation refuses a second one.
  bool accept(const KernelCommand auto& kernel) {
    kernels_.accept(scoreboard_.add(kernel));
    return true;
  }

  template <class Action>
  bool run_alone(const Command& command, Action action) {
    if (scoreboard_.first_unfinished() != scoreboard_.added()) return false;
    publish(true, false);
    action();
    scoreboard_.finish(scoreboard_.add(command));
    return true;
  }

  Worker& worker_;
  Client& client_;
  Channel& channel_;
  const PipelineParameters pipeline_;
  Session session_;
  Scoreboard scoreboard_;
  std::unique_ptr<TransferEngine> uploads_, downloads_;
  ComputeEngine kernels_;
  bool may_launch_ = false;
};

// Nothing if the client goes first, as one does that only wants the list of devices.
std::optional<command::Open> await_open(const Worker& worker, Client& client) {
  Channel& channel = client.channel;
  for (std::uint32_t seen = channel.worker_bell.rings(); channel.submitted == 0;
       seen = channel.worker_bell.rings()) {
    if (client.has_gone) return std::nullopt;
    channel.worker_bell.wait(seen, 200us, 1s);
  }
  const auto open = std::get<command::Open>(read_command(channel, 0, {}));
  worker.check(open);
  return open;
}

// Binds the calling thread to the client's cores, so that it shares their caches and NUMA node.
void run_beside(const Client& client) {
  if (cpu_set_t cores; sched_getaffinity(client.process, sizeof cores, &cores) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
}

// An error that leaves the driver sound, and so concerns one client alone.
Ending ending_for(const std::exception& error, const DeviceInfo& device) {
  if (dynamic_cast<const InvalidCommand*>(&error) != nullptr) return Ending::invalid_command;
  if (dynamic_cast<const MemoryInUse*>(&error) != nullptr) return Ending::memory_in_use;
  if (dynamic_cast<const NoRings*>(&error) != nullptr) return Ending::no_rings;
  return is_out_of_memory(error, device) ? Ending::out_of_memory : Ending::none;
}

}  // namespace

void serve(Worker& worker, Client& client) {
  Channel& channel = client.channel;
  worker.list_devices(channel);
  set_warning_listener([&channel](const std::string& words) { channel.note_warning(words); });
  channel.phase = Phase::busy;
  channel.client_bell.ring();

  // Plain pointers: after a driver's fault nothing may be released, since that can hang.
  Rings* rings = nullptr;
  Server* server = nullptr;
  Device* device = nullptr;
  try {
    if (const std::optional<command::Open> open = await_open(worker, client)) {
      rings = worker.rings.take(open->pipeline).release();
      send_message(client.socket.get(), kProtocol, {rings->file.get()});
      // While the driver makes its context.
      std::future<void> populated;
      if (!rings->is_direct && rings->pinned() == nullptr) {
        populated = std::async(std::launch::async | std::launch::deferred, [&] {
          if (worker.options.is_shared()) run_beside(client);
          populate(rings->memory.data(), rings->bytes);
        });
      }
      worker.stay_until(now() + open->pipeline.idle_seconds);
      device = &worker.open(open->device);
      if (populated.valid()) populated.wait();
      worker.rings.pin(*rings, *device);
      server = new Server(worker, client, *device, *open, rings->memory.data());
      // Not earlier: the threads that the driver starts with its context serve all clients, and
      // would inherit this one's cores.
      if (worker.options.is_shared()) run_beside(client);
      server->run();
    }
  } catch (const std::exception& error) {
    const Ending ending = ending_for(error, device != nullptr ? device->info() : DeviceInfo{});
    if (ending == Ending::none) throw;
    channel.refusal = describe(error);
    channel.ending = ending;
  }
  shutdown(client.socket.get(), SHUT_RDWR);
  channel.client_bell.ring();
  if (!worker.options.is_shared()) return;  // It ends with its client.
  if (server != nullptr) server->drain();
  std::unique_ptr<Rings> used(rings);
  // The rings come first, since the next client may already be asking for them.
  if (device != nullptr && used->pinned() != nullptr)
    worker.rings.put_back(std::move(used), client, *device);
  if (server != nullptr) server->close();
  delete server;
  set_warning_listener(nullptr);
}

}  // namespace offblas
