#include "offload/transport/worker_connection.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "offload/transport/spawn.hpp"
#include "system/machine.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;

// How often a waiting thread wakes to check that the worker is still alive.
constexpr auto kLivenessInterval = 20ms;

// How long a shared worker may take to send its first message, before a private one replaces it.
constexpr auto kSharedGreetingDeadline = 3s;

// How long a worker may take over each stage of its start, such as loading the drivers.
constexpr auto kStartDeadline = 30s;

// How much of the end of a dead worker's output is quoted in the error message.
constexpr off_t kOutputTailBytes = 400;
constexpr Index kMinSpareAddressSpace = Index{2} << 30;

// Thrown when the process at a shared worker's address sends no valid first message: it was
// exiting, has too many clients, is suspended, or is not a worker of this build. `has_hung_up` says
// that it closed the connection without a word.
struct NotGreeted : DeviceFault {
  explicit NotGreeted(bool hung_up) : DeviceFault("no worker answered"), has_hung_up(hung_up) {}
  bool has_hung_up;
};

[[noreturn]] void fail(const std::string& action, int cause = errno) {
  throw DeviceFault("cannot " + action + ": " + error_text(cause));
}

// Moves a file descriptor to a number above the standard streams and kSocketDescriptor. On failure,
// throws a DeviceFault that names `action`.
Descriptor move_above_stdio(Descriptor original, const char* action) {
  Descriptor moved = above_standard_streams(std::move(original), kSocketDescriptor + 1);
  if (!moved) fail(action);
  return moved;
}

// Creates the shared memory file for the Channel, which holds the command queue, if the process's
// resource limits allow offloading at all.
Descriptor create_channel() {
  constexpr const char* kAction = "create shared memory";
  // Shared memory counts as a file, and growing it past RLIMIT_FSIZE would raise SIGXFSZ, in this
  // process or in the worker.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < 2 * kMaxSharedBytes)
    fail(kAction, EFBIG);
  // OpenBLAS retries forever when it cannot map a buffer, so the last 2 GiB of a limited address
  // space are left for the host BLAS.
  if (spare_address_space() < kMinSpareAddressSpace)
    throw DeviceFault("too little address space is left for the device; raise `ulimit -v`");
  return move_above_stdio(create_shared_memory(sizeof(Channel)), kAction);
}

off_t size_of_file(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 ? status.st_size : 0;
}

// Clamps the sizes that a driver reports for a device. Drivers sometimes report nonsense, and
// planning multiplies these numbers, which must not overflow.
DeviceInfo with_sane_limits(DeviceInfo device) {
  device.compute_units = std::clamp<Index>(device.compute_units, 1, 1 << 16);
  for (Index* size : {&device.memory_bytes, &device.largest_allocation, &device.local_memory_bytes,
                      &device.largest_group}) {
    *size = std::clamp<Index>(*size, 0, Index{1} << 48);
  }
  return device;
}

}  // namespace

WorkerConnection::WorkerConnection(WorkerLaunch launch)
    : launch_(std::move(launch)),
      channel_file_(create_channel()),
      mapping_(channel_file_.get(), 0, sizeof(Channel)) {
  // Default-initialise on purpose: `Channel{}` would also zero the large trace timeline, which
  // takes 2 ms.
  new (mapping_.data()) Channel;
  constexpr const char* kAction = "create a socket";
  Descriptor socket = launch_.options.is_shared() ? connect_to_shared() : Descriptor();
  Descriptor worker_end;
  if (!socket) {
    launch_.make_private();
    std::tie(socket, worker_end) = connected_pair();
    worker_end = move_above_stdio(std::move(worker_end), kAction);
  }
  socket_ = GuardedDescriptor(move_above_stdio(std::move(socket), kAction));
  // A failure to send is an error only for a private worker. A shared worker that has exited
  // meanwhile is noticed later, when its first message fails to arrive.
  if (!send_message(socket_.get(), kProtocol, {channel_file_.get()}) && worker_end)
    fail("write to the worker");
  channel_file_ = Descriptor();
  if (worker_end) spawn(worker_end.get());
}

// A private worker exits by itself when its socket closes, but not while it is suspended (as by
// SIGSTOP), so it is killed as well.
WorkerConnection::~WorkerConnection() {
  if (!launch_.options.is_shared()) kill_worker();
}

void WorkerConnection::spawn(int socket) {
  // The worker's output goes to an in-memory file and not a pipe, so that a driver that prints a
  // lot never blocks for want of a reader.
  output_ = GuardedDescriptor(move_above_stdio(
      Descriptor(memfd_create("offblas-output", MFD_CLOEXEC)), "create the worker's output"));
  fcntl(output_.get(), F_SETFL, O_APPEND);
  const std::string executable = locate_installation().worker;
  if (const int cause = spawn_orphan(executable, launch_.options.words(), launch_.environment,
                                     output_.get(), socket))
    fail("start " + executable, cause);
}

// If several programs start workers at the same time, only one worker can bind the address, and
// that one serves all the programs.
Descriptor WorkerConnection::connect_to_shared() {
  for (int spawns = 0;; ++spawns) {
    Descriptor socket = connect_to(launch_.options.address());
    if (socket) return peer_of(socket.get()).uid == geteuid() ? std::move(socket) : Descriptor();
    if (errno != ECONNREFUSED || spawns == 2) return socket;
    spawn(/*socket=*/-1);
  }
}

void WorkerConnection::await_greeting() {
  const bool is_shared = launch_.options.is_shared();
  std::optional<Message> greeting =
      await_message(is_shared ? kSharedGreetingDeadline : kStartDeadline);
  if (greeting) board_ = board_from_greeting(*greeting);
  if (!greeting || !board_) {
    if (is_shared) throw NotGreeted(/*hung_up=*/!greeting && !is_connected());
    check_alive();
    kill_as_stalled(kStartDeadline);
  }
  worker_pid_ = greeting->sender;
  if (!is_shared) return;
  output_ = GuardedDescriptor(
      move_above_stdio(std::move(greeting->descriptors[1]), "read the worker's output"));
  output_begin_ = board_->is_open != 0 ? size_of_file(output_.get()) : 0;
}

void WorkerConnection::await_devices() {
  Channel& shared = channel();
  try {
    await_greeting();
    for (std::uint32_t seen = shared.client_bell.rings(); shared.phase == Phase::starting;
         seen = shared.client_bell.rings()) {
      wait(seen, 200us, kStartDeadline);
    }
  } catch (const DeviceFault&) {
    if (worker_pid_ == 0 && output_tail().find("libOpenCL") != std::string::npos)
      throw NoDevice("there is no OpenCL loader (libOpenCL.so.1); install one, such as ocl-icd");
    throw;
  }
  const std::size_t count = std::min(shared.device_count, shared.devices.size());
  for (std::size_t i = 0; i < count; ++i) devices_.push_back(with_sane_limits(shared.devices[i]));
}

Descriptor WorkerConnection::open(const command::Open& device) {
  channel().queue[0] = device;
  channel().submitted = 1;
  channel().worker_bell.ring();
  std::optional<Message> answer = await_message(kStartDeadline);
  if (answer && answer->descriptors.size() == 1 &&
      is_shared_memory(answer->descriptors[0].get(), mapped_bytes(device.pipeline)))
    return move_above_stdio(std::move(answer->descriptors[0]), "receive shared memory");
  if (answer) throw DeviceFault("cannot receive shared memory from the worker");
  check_alive();
  kill_as_stalled(kStartDeadline);
}

void WorkerConnection::disown() {
  socket_ = {};
  output_ = {};
}

std::optional<std::string> WorkerConnection::take_warning() {
  if (channel().has_warning.exchange(0) == 0) return std::nullopt;
  return channel().warning.str();
}

bool WorkerConnection::is_connected() const {
  char first = 0;
  const ssize_t count = recv(socket_.get(), &first, 1, MSG_PEEK | MSG_DONTWAIT);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

// The signal is sent only while the socket is connected: after the worker has exited, its process
// id may belong to another process.
void WorkerConnection::kill_worker() const {
  if (worker_pid_ > 1 && worker_pid_ != getpid() && is_connected()) kill(worker_pid_, SIGKILL);
}

std::string WorkerConnection::output_tail() const {
  const off_t size = size_of_file(output_.get());
  // The worker truncates its output file when that grows large, so `output_begin_` may lie beyond
  // the end. All of the file is then recent.
  const off_t begin = std::max(size - kOutputTailBytes, output_begin_ <= size ? output_begin_ : 0);
  std::string tail(kOutputTailBytes, ' ');
  static_cast<void>(pread(output_.get(), tail.data(), tail.size(), begin) < 0);
  std::ranges::replace(tail, '\n', ' ');
  return tail.substr(0, tail.find_last_not_of(' ') + 1);
}

void WorkerConnection::check_alive() {
  if (socket_.get() < 0) throw DeviceFault("the program closed the worker's socket");
  if (is_connected()) return;
  const std::string refusal = channel().refusal.str();
  switch (channel().ending) {
    case Ending::out_of_memory: throw DeviceFault(refusal, FaultKind::out_of_memory);
    case Ending::memory_in_use: throw DeviceFault(refusal, FaultKind::busy);
    case Ending::invalid_command: throw DeviceFault("the worker refused a command: " + refusal);
    case Ending::no_rings: throw DeviceFault("the worker " + refusal);
    case Ending::none: break;
  }
  const std::string tail = output_tail();
  throw DeviceFault(tail.empty() ? "the worker was killed or crashed"
                                 : "the worker ended: " + tail);
}

// The deadline is measured by adding up the short sleeps, each capped at kLivenessInterval, and not
// by the wall clock. A program that was suspended (as by Ctrl-Z) thus does not blame its worker for
// the lost time.
bool WorkerConnection::poll_until(const std::function<bool()>& poll_once,
                                  std::chrono::seconds deadline) {
  for (auto stalled = 0us; stalled < deadline;) {
    ThreadStateGuard::admit_unhandled_signals(0.02);
    const auto before = std::chrono::steady_clock::now();
    if (poll_once()) return true;
    if (supervisor) supervisor(worker_pid_);
    // Measure the sleep, since a signal can cut it short. Divide it by the number of calls that
    // share the device, since other clients' work also delays this one.
    const auto slept =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - before);
    stalled += std::chrono::microseconds(std::min(kLivenessInterval, slept)) /
               (1 + (board_ ? board_->load_of_other_clients(getpid()).calls : 0));
  }
  return false;
}

std::optional<Message> WorkerConnection::await_message(std::chrono::seconds deadline) {
  const auto is_readable = [this] {
    return socket_.get() < 0 || is_readable_within(socket_.get(), kLivenessInterval.count());
  };
  return poll_until(is_readable, deadline) ? receive_message(socket_.get()) : std::nullopt;
}

void WorkerConnection::wait(std::uint32_t seen, std::chrono::microseconds spin,
                            std::chrono::seconds deadline) {
  const auto has_rung = [&] {
    if (channel().client_bell.wait(seen, std::exchange(spin, 0us), kLivenessInterval)) return true;
    check_alive();
    return false;
  };
  if (!poll_until(std::ref(has_rung), deadline)) kill_as_stalled(deadline);
}

void WorkerConnection::kill_as_stalled(std::chrono::seconds deadline) const {
  kill_worker();
  throw DeviceFault(kStalledMessage + (" for " + std::to_string(deadline.count())) + " s");
}

std::unique_ptr<WorkerConnection> start_worker(std::unique_ptr<WorkerConnection> worker) {
  std::optional<DeviceFault> first_fault;
  for (bool has_retried_shared = false;;) {
    WorkerLaunch launch = worker->launch();
    try {
      worker->await_devices();
      break;
    } catch (const NotGreeted& unanswered) {
      // A shared worker that hung up was probably just exiting, which frees its address for a new
      // one, so sharing gets one more try. In any other case, use a private worker.
      if (!unanswered.has_hung_up || std::exchange(has_retried_shared, true)) launch.make_private();
    } catch (const DeviceFault& fault) {
      if (first_fault) throw;
      first_fault = fault;
      launch.options.isolates_drivers = true;
    }
    auto supervisor = std::move(worker->supervisor);
    worker.reset();
    worker = std::make_unique<WorkerConnection>(std::move(launch));
    worker->supervisor = std::move(supervisor);
  }
  if (first_fault && worker->devices().empty()) throw DeviceFault(*first_fault);
  if (first_fault && worker->channel().has_warning == 0) {
    worker->channel().note_warning(std::string("the OpenCL drivers loaded at the second try: ") +
                                   first_fault->what());
  }
  return worker;
}

}  // namespace offblas
