#include "offload/transport/worker_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>

#include "system/machine.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;

constexpr auto kLivenessInterval = 20ms;

constexpr std::size_t kKeptOutput = 400;
constexpr auto kStartDeadline = 30s;
constexpr Index kMinSpareAddressSpace = Index{2} << 30;

[[noreturn]] void fail(const std::string& action, int cause = errno) {
  throw DeviceFault("cannot " + action + ": " + error_text(cause));
}

// A program that has closed its standard streams may still write to their numbers.
Descriptor above_inherited(int number, const char* action) {
  const Descriptor original(number);
  Descriptor moved(original ? fcntl(number, F_DUPFD_CLOEXEC, kChannelDescriptor + 1) : -1);
  if (!moved) fail(action);
  return moved;
}

Descriptor create_shared_memory() {
  constexpr const char* kAction = "create shared memory";
  // Growing a file past this limit would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < kSharedBytes) {
    fail(kAction, EFBIG);
  }
  // OpenBLAS tries for ever when it cannot map a buffer, so the last of the space is left to it.
  if (spare_address_space() < kMinSpareAddressSpace) {
    throw DeviceFault("too little address space is left for the device; raise `ulimit -v`");
  }
  Descriptor memory =
      above_inherited(memfd_create("offblas", MFD_CLOEXEC | MFD_ALLOW_SEALING), kAction);
  // Sealed, so that the worker cannot pull pages from under the program.
  if (ftruncate(memory.get(), kSharedBytes) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail(kAction);
  }
  return memory;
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

WorkerProcess::WorkerProcess(const std::string& cache_folder, std::vector<std::string> environment,
                             bool isolates_drivers)
    : environment_(std::move(environment)),
      memory_(create_shared_memory()),
      mapping_(memory_.get(), 0, sizeof(Channel)) {
  Channel& shared = *new (mapping_.data()) Channel{};
  shared.protocol = Channel::kProtocol;
  shared.cache_folder = cache_folder;
  shared.isolates_drivers = isolates_drivers;
  last_output_.reserve(kKeptOutput);  // The destructor reads too, and must not allocate.

  // Non-blocking, so that a talkative driver cannot stall on a full socket.
  constexpr const char* kAction = "create a socket";
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    fail(kAction);
  }
  Descriptor far_end(ends[1]);
  socket_ = GuardedDescriptor(above_inherited(ends[0], kAction));
  far_end = above_inherited(far_end.release(), kAction);
  const int on = 1;
  setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  const std::string executable = locate_installation().worker;
  if (const int cause = spawn_worker(executable, environment_, far_end.get(), memory_.get());
      cause != 0) {
    fail("start " + executable, cause);
  }
}

// Closing the socket ends any worker but a stopped one. While it is open, the id is the worker's.
WorkerProcess::~WorkerProcess() {
  if (read_output() && id_ > 1) kill(id_, SIGKILL);
}

void WorkerProcess::await_devices() {
  Channel& shared = channel();
  try {
    for (std::uint32_t seen = shared.client_bell.rings(); shared.phase == Phase::starting;
         seen = shared.client_bell.rings()) {
      wait(seen, 0us, kStartDeadline);
    }
  } catch (const DeviceFault&) {
    if (id_ == 0 && last_output_.find("libOpenCL") != std::string::npos) {
      throw NoDevice("there is no OpenCL loader (libOpenCL.so.1); install ocl-icd-libopencl1");
    }
    throw;
  }
  const std::size_t count = std::min(shared.device_count, shared.devices.size());
  for (std::size_t i = 0; i < count; ++i) devices_.push_back(made_safe(shared.devices[i]));
}

void WorkerProcess::disown() {
  socket_ = {};
  memory_ = {};
}

std::optional<std::string> WorkerProcess::take_warning() {
  if (channel().has_warning.exchange(0) == 0) return std::nullopt;
  return channel().warning.str();
}

// Keeps the end of what the worker has printed. False once the worker has closed its side.
bool WorkerProcess::read_output() {
  for (int round = 0; round < 64; ++round) {
    std::array<char, 4096> buffer{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    iovec part{buffer.data(), buffer.size()};
    msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
    const ssize_t count = recvmsg(socket_.get(), &message, MSG_DONTWAIT);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    std::string_view text(buffer.data(), static_cast<std::size_t>(count));
    if (id_ == 0 && text.front() == kGreeting) {
      text.remove_prefix(1);
      ucred sender{-1, 0, 0};
      if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
        std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
      }
      id_ = sender.pid;
    }
    text.remove_prefix(text.size() - std::min(text.size(), kKeptOutput));
    last_output_.erase(
        0, last_output_.size() - std::min(last_output_.size(), kKeptOutput - text.size()));
    last_output_ += text;
  }
  return true;
}

void WorkerProcess::check_alive() {
  if (socket_.get() < 0) throw DeviceFault("the program closed the worker's socket");
  if (read_output()) return;
  std::string words = last_output_.substr(0, last_output_.find_last_not_of(" \n") + 1);
  std::replace(words.begin(), words.end(), '\n', ' ');
  throw DeviceFault(
      words.empty() ? "the worker was killed or crashed" : "the worker ended: " + words,
      channel().ran_out_of_memory != 0 ? FaultKind::out_of_memory : FaultKind::failure);
}

// The deadline counts naps, not the clock, so that a suspended program does not blame its worker.
void WorkerProcess::wait(std::uint32_t seen, std::chrono::microseconds spin,
                         std::chrono::seconds deadline) {
  for (auto stalled = 0ms; stalled < deadline; spin = 0us) {
    ThreadStateGuard::admit_unhandled_signals(0.02);
    const auto before = std::chrono::steady_clock::now();
    if (channel().client_bell.wait(seen, spin, kLivenessInterval)) return;
    check_alive();
    if (supervisor) supervisor(id_);
    // A signal can cut a nap short.
    const auto napped = std::chrono::steady_clock::now() - before;
    stalled += std::min(kLivenessInterval, std::chrono::ceil<std::chrono::milliseconds>(napped));
  }
  throw DeviceFault(kStalled + (" for " + std::to_string(deadline.count())) + " s");
}

std::unique_ptr<WorkerProcess> start_worker(const Settings& settings,
                                            std::unique_ptr<WorkerProcess> first) {
  auto worker = first ? std::move(first) : std::make_unique<WorkerProcess>(settings.cache_folder);
  try {
    worker->await_devices();
  } catch (const DeviceFault& fault) {
    auto supervisor = std::move(worker->supervisor);
    std::vector<std::string> environment = worker->environment();
    worker.reset();
    worker = std::make_unique<WorkerProcess>(settings.cache_folder, std::move(environment), true);
    worker->supervisor = std::move(supervisor);
    worker->await_devices();
    if (worker->devices().empty()) throw;
    if (worker->channel().has_warning == 0) {
      worker->channel().note_warning(std::string("the OpenCL drivers loaded at the second try: ") +
                                     fault.what());
    }
  }
  return worker;
}

}  // namespace offblas
