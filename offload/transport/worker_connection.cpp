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

constexpr auto kLivenessInterval = 20ms;
constexpr auto kSharedGreetingDeadline = 3s;
constexpr auto kStartDeadline = 30s;
constexpr off_t kKeptOutput = 400;
constexpr Index kMinSpareAddressSpace = Index{2} << 30;

// A shared worker was ending or full, has been stopped, or is none of ours.
struct NotGreeted : DeviceFault {
  explicit NotGreeted(bool hung_up) : DeviceFault("no worker answered"), has_hung_up(hung_up) {}
  bool has_hung_up;
};

[[noreturn]] void fail(const std::string& action, int cause = errno) {
  throw DeviceFault("cannot " + action + ": " + error_text(cause));
}

// A program that has closed its standard streams may still write to their numbers.
Descriptor above_inherited(Descriptor original, const char* action) {
  Descriptor moved(original ? fcntl(original.get(), F_DUPFD_CLOEXEC, kSocketDescriptor + 1) : -1);
  if (!moved) fail(action);
  return moved;
}

Descriptor create_channel() {
  constexpr const char* kAction = "create shared memory";
  // Growing a file past this limit would raise SIGXFSZ, here or in the worker.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < 2 * kMaxSharedBytes)
    fail(kAction, EFBIG);
  // OpenBLAS tries for ever when it cannot map a buffer, so the last of the space is left to it.
  if (spare_address_space() < kMinSpareAddressSpace)
    throw DeviceFault("too little address space is left for the device; raise `ulimit -v`");
  return above_inherited(create_shared_memory(sizeof(Channel)), kAction);
}

off_t size_of(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 ? status.st_size : 0;
}

// Drivers report nonsense at times, and plans multiply these numbers.
DeviceInfo made_safe(DeviceInfo device) {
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
  new (mapping_.data()) Channel;  // With braces it would zero the timeline, which takes 2 ms.
  constexpr const char* kAction = "create a socket";
  Descriptor socket = launch_.options.is_shared() ? join() : Descriptor();
  Descriptor far_end;
  if (!socket) {
    launch_.make_private();
    std::tie(socket, far_end) = connected_pair();
    far_end = above_inherited(std::move(far_end), kAction);
  }
  socket_ = GuardedDescriptor(above_inherited(std::move(socket), kAction));
  // A shared worker that has gone meanwhile shows when it fails to greet.
  if (!send_message(socket_.get(), kProtocol, {channel_file_.get()}) && far_end)
    fail("write to the worker");
  channel_file_ = Descriptor();
  if (far_end) spawn(far_end.get());
}

// Closing the socket ends any private worker but a stopped one.
WorkerConnection::~WorkerConnection() {
  if (!launch_.options.is_shared()) kill_worker();
}

void WorkerConnection::spawn(int socket) {
  // A file, so that a talkative driver never waits for a reader.
  output_ = GuardedDescriptor(above_inherited(
      Descriptor(memfd_create("offblas-output", MFD_CLOEXEC)), "create the worker's output"));
  fcntl(output_.get(), F_SETFL, O_APPEND);
  const std::string executable = locate_installation().worker;
  if (const int cause = spawn_orphan(executable, launch_.options.words(), launch_.environment,
                                     output_.get(), socket))
    fail("start " + executable, cause);
}

// Of the workers that programs start at once, one gets the address and serves them all.
Descriptor WorkerConnection::join() {
  for (int spawns = 0;; ++spawns) {
    Descriptor socket = connect_to(launch_.options.address());
    if (socket) return peer_of(socket.get()).uid == geteuid() ? std::move(socket) : Descriptor();
    if (errno != ECONNREFUSED || spawns == 2) return socket;
    spawn(-1);
  }
}

void WorkerConnection::await_greeting() {
  const bool is_shared = launch_.options.is_shared();
  std::optional<Message> greeting =
      await_message(is_shared ? kSharedGreetingDeadline : kStartDeadline);
  if (greeting) board_ = board_in(*greeting);
  if (!greeting || !board_) {
    if (is_shared) throw NotGreeted(!greeting && !is_connected());
    check_alive();
    give_up(kStartDeadline);
  }
  id_ = greeting->sender;
  if (!is_shared) return;
  output_ = GuardedDescriptor(
      above_inherited(std::move(greeting->descriptors[1]), "read the worker's output"));
  output_begin_ = board_->is_open != 0 ? size_of(output_.get()) : 0;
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
    if (id_ == 0 && last_output().find("libOpenCL") != std::string::npos)
      throw NoDevice("there is no OpenCL loader (libOpenCL.so.1); install one, such as ocl-icd");
    throw;
  }
  const std::size_t count = std::min(shared.device_count, shared.devices.size());
  for (std::size_t i = 0; i < count; ++i) devices_.push_back(made_safe(shared.devices[i]));
}

Descriptor WorkerConnection::open(const command::Open& device) {
  channel().queue[0] = device;
  channel().submitted = 1;
  channel().worker_bell.ring();
  std::optional<Message> answer = await_message(kStartDeadline);
  if (answer && answer->descriptors.size() == 1 &&
      is_shared_memory(answer->descriptors[0].get(), mapped_bytes(device.pipeline)))
    return above_inherited(std::move(answer->descriptors[0]), "receive shared memory");
  if (answer) throw DeviceFault("cannot receive shared memory from the worker");
  check_alive();
  give_up(kStartDeadline);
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

// While the socket is open, the id is the worker's.
void WorkerConnection::kill_worker() const {
  if (id_ > 1 && id_ != getpid() && is_connected()) kill(id_, SIGKILL);
}

std::string WorkerConnection::last_output() const {
  const off_t size = size_of(output_.get());
  // The worker empties a file that has grown large.
  const off_t begin = std::max(size - kKeptOutput, output_begin_ <= size ? output_begin_ : 0);
  std::string words(kKeptOutput, ' ');
  static_cast<void>(pread(output_.get(), words.data(), words.size(), begin) < 0);
  std::ranges::replace(words, '\n', ' ');
  return words.substr(0, words.find_last_not_of(' ') + 1);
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
  const std::string words = last_output();
  throw DeviceFault(words.empty() ? "the worker was killed or crashed"
                                  : "the worker ended: " + words);
}

// The deadline counts naps, not the clock, so that a suspended program does not blame its worker.
bool WorkerConnection::nap_until(const std::function<bool()>& nap, std::chrono::seconds deadline) {
  for (auto stalled = 0us; stalled < deadline;) {
    ThreadStateGuard::admit_unhandled_signals(0.02);
    const auto before = std::chrono::steady_clock::now();
    if (nap()) return true;
    if (supervisor) supervisor(id_);
    // A signal can cut a nap short, and the device may be busy with other clients.
    const auto napped =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - before);
    stalled += std::chrono::microseconds(std::min(kLivenessInterval, napped)) /
               (1 + (board_ ? board_->load_beside(getpid()).calls : 0));
  }
  return false;
}

std::optional<Message> WorkerConnection::await_message(std::chrono::seconds deadline) {
  const auto has_news = [this] {
    return socket_.get() < 0 || is_readable_within(socket_.get(), kLivenessInterval.count());
  };
  return nap_until(has_news, deadline) ? receive_message(socket_.get()) : std::nullopt;
}

void WorkerConnection::wait(std::uint32_t seen, std::chrono::microseconds spin,
                            std::chrono::seconds deadline) {
  const auto has_rung = [&] {
    if (channel().client_bell.wait(seen, std::exchange(spin, 0us), kLivenessInterval)) return true;
    check_alive();
    return false;
  };
  if (!nap_until(std::ref(has_rung), deadline)) give_up(deadline);
}

void WorkerConnection::give_up(std::chrono::seconds deadline) const {
  kill_worker();
  throw DeviceFault(kStalled + (" for " + std::to_string(deadline.count())) + " s");
}

std::unique_ptr<WorkerConnection> start_worker(std::unique_ptr<WorkerConnection> first) {
  std::unique_ptr<WorkerConnection> worker = std::move(first);
  std::optional<DeviceFault> first_fault;
  for (bool was_turned_away = false;;) {
    WorkerLaunch launch = worker->launch();
    try {
      worker->await_devices();
      break;
    } catch (const NotGreeted& silence) {
      // One that was just ending has left its address to a successor.
      if (!silence.has_hung_up || std::exchange(was_turned_away, true)) launch.make_private();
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
