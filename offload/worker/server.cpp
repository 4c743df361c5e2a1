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

// A client whose commands have made no progress for this long, while the device has none of them to
// run, is taken to be stalled. Its queued work then no longer counts in the load that others see.
constexpr Seconds kStalledSeconds = 0.1;

// Copies a command out of the shared queue, and validates the copy. The client may change the queue
// at any time, so a command that was validated in place could differ by the time of its use.
Command read_command(const Channel& channel, Index id, const Holdings& holdings) {
  Command command;
  std::memcpy(&command, &channel.queue[static_cast<std::size_t>(id % Channel::kQueueLength)],
              sizeof command);
  // The compiler barrier keeps later reads of the copy from being turned into reads of the queue.
  asm volatile("" : : "r"(&command) : "memory");
  validate(command, holdings);
  return command;
}

// Whether a command must wait until all earlier commands have finished, because it replaces the
// buffers, queues or kernels that they use.
bool runs_alone(const Command& command) {
  return std::holds_alternative<command::Reserve>(command) ||
         std::holds_alternative<command::Keep>(command) ||
         std::holds_alternative<command::Trace>(command) ||
         std::holds_alternative<command::Prepare>(command);
}

// Executes one client's commands. A single thread polls both the driver's events and the client's
// counters. Blocking in the driver instead would take one spinning thread for each OpenCL queue,
// and so take cores away from the client's threads that copy matrix data.
class Server {
 public:
  Server(Worker& worker, Client& client, Device& device, const command::Open& open,
         std::byte* rings)
      : worker_(worker),
        client_(client),
        channel_(client.channel),
        pipeline_(open.pipeline),
        session_(device, worker.budget, client.entry, channel_, pipeline_, rings,
                 /*is_shared_worker=*/worker.options.is_shared()),
        uploads_(make_engine(Direction::up)),
        downloads_(make_engine(Direction::down)),
        kernels_(pipeline_.compute_queues, session_, scoreboard_) {
    scoreboard_.finish(scoreboard_.add(open));
  }

  // Serves the client until it goes away, or until its session is retired for being idle or because
  // the worker is stopping.
  void run() {
    for (Seconds last_progress = now(); !client_.has_gone;) {
      const std::uint32_t seen = channel_.worker_bell.rings();
      const bool made_progress = step();
      if (made_progress) last_progress = now();
      const Seconds quiet = now() - last_progress;
      const bool is_busy = uploads_->is_busy() || downloads_->is_busy() || kernels_.is_busy();
      // The client is between calls if no command is unfinished and it has marked itself idle. A
      // call that begins after these two tests has had none of its commands accepted yet.
      const bool is_between_calls = scoreboard_.is_empty() && channel_.phase == Phase::idle;
      publish_load(!is_between_calls, is_busy || quiet < kStalledSeconds);
      if (made_progress) continue;
      worker_.stay_until(last_progress + pipeline_.idle_seconds);
      if (is_between_calls && worker_.budget.is_short()) session_.give_way();
      if (Phase idle = Phase::idle; is_between_calls &&
                                    (quiet > pipeline_.idle_seconds || worker_.is_stopping) &&
                                    channel_.phase.compare_exchange_strong(idle, Phase::retired))
        return;
      if (!client_.has_gone) wait(seen, quiet, is_busy);
    }
  }

  // Blocks until the driver has finished with the client's memory. No command may be run
  // afterwards.
  void drain() {
    publish_load(/*is_in_call=*/false, /*is_active=*/false);
    uploads_->drain();
    downloads_->drain();
    kernels_.drain();
  }

  void close() { session_.close(); }

 private:
  std::unique_ptr<TransferEngine> make_engine(Direction direction) {
    if (pipeline_.is_direct)
      return std::make_unique<LendingEngine>(direction, session_, scoreboard_);
    return std::make_unique<RingEngine>(direction, session_, scoreboard_);
  }

  // Shows this client's state on the shared status board, from which the other clients estimate
  // their wait for the device. The queued work is shown as zero unless `is_active`.
  void publish_load(bool is_in_call, bool is_active) {
    Board::Client& entry = client_.entry;
    const DeviceLoad load = is_active ? scoreboard_.backlog() : DeviceLoad{};
    entry.is_in_call.store(is_in_call ? 1 : 0, std::memory_order_relaxed);
    entry.link_bytes.store(load.link_bytes, std::memory_order_relaxed);
    for (std::size_t precision = 0; precision < kPrecisions.size(); ++precision)
      entry.flops[precision].store(load.flops[precision], std::memory_order_relaxed);
  }

  // Pauses between two polls. `seen` is the doorbell's count before the last poll, `quiet` the time
  // since the last progress, and `is_busy` whether the driver has work in flight.
  void wait(std::uint32_t seen, Seconds quiet, bool is_busy) {
    // Spin only if no other client is using the device. With several clients at work, a spinning
    // thread for each would take the cores that the clients need.
    const bool is_alone = worker_.board.load_of_other_clients(client_.process).calls == 0;
    if (is_alone && 1e6 * quiet < pipeline_.spin_microseconds) {
      sched_yield();
      return;
    }
    // The driver cannot ring the doorbell, so it must be polled. The interval grows with the time
    // already waited, which keeps the added delay a small fraction of a kernel's running time.
    const Seconds sleep_seconds = is_busy ? std::clamp(quiet / 32, is_alone ? 0 : 100e-6, 2e-3)
                                          : std::clamp(quiet, kStalledSeconds, 0.5);
    channel_.worker_bell.wait(seen, 0us,
                              std::chrono::microseconds(std::lround(1e6 * sleep_seconds)));
  }

  // Makes one pass without blocking: accepts a new command, collects finished work, starts waiting
  // work, and tells the client of any progress. Returns whether anything happened.
  bool step() {
    const bool accepted = accept();
    bool transferred = uploads_->collect();
    transferred |= downloads_->collect();
    const bool computed = kernels_.collect();
    bool issued = uploads_->issue();
    issued |= downloads_->issue();
    // Searching the waiting kernels for one that can start is the costly part of a pass, so the
    // search is made only after something has changed, or if the previous search succeeded.
    may_launch_ = (may_launch_ || accepted || transferred || computed) && kernels_.issue();
    const bool completed = channel_.completed != scoreboard_.first_unfinished();
    if (completed) channel_.completed = scoreboard_.first_unfinished();
    if (transferred || completed) channel_.client_bell.ring();
    return accepted || transferred || computed || issued || may_launch_;
  }

  // Takes the client's next command from the queue, if there is one and it can be taken now.
  // Returns whether it did.
  bool accept() {
    const Index next = scoreboard_.added(), submitted = channel_.submitted;
    if (next == submitted) return false;
    if (submitted < next || submitted > scoreboard_.first_unfinished() + Channel::kQueueLength)
      throw InvalidCommand("the count of commands is impossible");
    const Command command = read_command(channel_, next, session_.holdings());
    if (runs_alone(command)) {
      if (!scoreboard_.is_empty()) return false;
      publish_load(/*is_in_call=*/true, /*is_active=*/false);
    }
    const Index id = scoreboard_.add(command);
    std::visit([this, id](const auto& each) { start(id, each); }, command);
    return true;
  }

  // Transfers and kernel commands go to their engines, which run them later. The other commands are
  // carried out at once.
  void start(Index id, const command::Upload& upload) { uploads_->accept(id, upload.to); }
  void start(Index id, const command::Download& download) { downloads_->accept(id, download.from); }
  void start(Index id, const KernelCommand auto&) { kernels_.accept(id); }
  void start(Index id, const auto& control_command) {
    carry_out(control_command);
    scoreboard_.finish(id);
  }

  // Never called: the first Open is handled before the Server exists, and validation refuses
  // another.
  static void carry_out(const command::Open&) {}
  void carry_out(const command::Priority& priority) { kernels_.set_priority(priority.is_high); }
  void carry_out(const command::Reserve& reserve) { session_.reserve(reserve); }
  void carry_out(const command::Keep& keep) { session_.keep(keep); }
  void carry_out(const command::Trace& trace) {
    session_.set_tracing(trace.is_on);
    uploads_->renew_queue();
    downloads_->renew_queue();
    kernels_.renew_queues();
  }
  void carry_out(const command::Prepare& variant) try {
    session_.prepare(variant);
    channel_.refusal = "";
  } catch (const std::exception& error) {
    // A lack of memory may be temporary, so it must not be reported as a failure of this variant.
    if (is_out_of_memory(error)) throw;
    channel_.refusal = describe(error);
  }

  Worker& worker_;
  Client& client_;
  Channel& channel_;
  const PipelineParameters pipeline_;
  Session session_;
  Scoreboard scoreboard_;
  std::unique_ptr<TransferEngine> uploads_, downloads_;
  ComputeEngine kernels_;
  bool may_launch_ = false;  // Whether the last pass launched a kernel, so that another may follow.
};

// Waits for a client's first command, which must be Open. Returns nothing if the client disconnects
// first, as a client does that only wants the list of devices.
std::optional<command::Open> await_open(const Worker& worker, Client& client) {
  Channel& channel = client.channel;
  for (std::uint32_t seen = channel.worker_bell.rings(); channel.submitted == 0;
       seen = channel.worker_bell.rings()) {
    if (client.has_gone) return std::nullopt;
    channel.worker_bell.wait(seen, 200us, 1s);
  }
  const auto open = std::get<command::Open>(read_command(channel, 0, {}));
  worker.check_can_open(open);
  return open;
}

// Gives the calling thread the CPU affinity of the client's process, so that the two share caches
// and a NUMA node.
void bind_to_client_cores(const Client& client) {
  if (cpu_set_t cores; sched_getaffinity(client.process, sizeof cores, &cores) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
}

// Classifies an error that concerns only one client and leaves the driver healthy. Returns
// Ending::none for any other error, which must end the whole worker.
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

  // These are raw pointers so that an exception does not destroy the objects. After a driver fault
  // no OpenCL object may be released, because the release can hang.
  Rings* rings = nullptr;
  Server* server = nullptr;
  Device* device = nullptr;
  try {
    if (const std::optional<command::Open> open = await_open(worker, client)) {
      rings = worker.rings.take(open->pipeline).release();
      send_message(client.socket.get(), kProtocol, {rings->file.get()});
      // Allocate the pages of new ring buffers on another thread, while this one waits for the
      // driver to create its context.
      std::future<void> populated;
      if (!rings->is_direct && rings->pinned() == nullptr) {
        populated = std::async(std::launch::async | std::launch::deferred, [&] {
          if (worker.options.is_shared()) bind_to_client_cores(client);
          populate(rings->memory.data(), rings->bytes);
        });
      }
      worker.stay_until(now() + open->pipeline.idle_seconds);
      device = &worker.open(open->device);
      if (populated.valid()) populated.wait();
      worker.rings.pin(*rings, *device);
      server = new Server(worker, client, *device, *open, rings->memory.data());
      // Bind this thread only now that the context exists. The threads that the driver starts with
      // its context serve all clients, and must not inherit one client's affinity.
      if (worker.options.is_shared()) bind_to_client_cores(client);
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
  // A private worker exits together with its only client, and so has nothing to clean up.
  if (!worker.options.is_shared()) return;
  if (server != nullptr) server->drain();
  std::unique_ptr<Rings> used(rings);
  // Hand back the ring buffers before wiping device memory, because the next client may already be
  // waiting for them.
  if (device != nullptr && used->pinned() != nullptr)
    worker.rings.put_back(std::move(used), client, *device);
  if (server != nullptr) server->close();
  delete server;
  set_warning_listener(nullptr);
}

}  // namespace offblas
