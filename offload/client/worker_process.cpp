#include "offload/client/worker_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "offload/client/spawn.hpp"
#include "settings/machine.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;

constexpr auto kLivenessInterval = 20ms;

constexpr auto kStartDeadline = 30s;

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
  Descriptor memory =
      above_inherited(memfd_create("offblas", MFD_CLOEXEC | MFD_ALLOW_SEALING), kAction);
  // Sealed, so that the worker cannot pull pages from under the program.
  if (ftruncate(memory.get(), kSharedBytes) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail(kAction);
  }
  return memory;
}

ino_t socket_inode(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

WorkerProcess::WorkerProcess(const std::string& executable, const std::string& cache_folder,
                             bool isolates_drivers)
    : memory_(create_shared_memory()), mapping_(memory_.get(), 0, sizeof(Channel)) {
  Channel& shared = *new (mapping_.data()) Channel{};
  shared.protocol = Channel::kProtocol;
  shared.cache_folder = cache_folder;
  shared.isolates_drivers = isolates_drivers;
  {
    // Non-blocking, so that a talkative driver cannot stall on a full socket.
    constexpr const char* kAction = "create a socket";
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
      fail(kAction);
    }
    Descriptor far_end(ends[1]);
    socket_ = above_inherited(ends[0], kAction);
    far_end = above_inherited(far_end.release(), kAction);
    socket_inode_ = socket_inode(socket_.get());
    if (const int cause = spawn_worker(executable, far_end.get(), memory_.get()); cause != 0) {
      fail("start " + executable, cause);
    }
  }
  try {
    for (std::uint32_t seen = shared.client_bell.rings(); shared.phase == Phase::starting;
         seen = shared.client_bell.rings()) {
      wait(seen, 0us, kStartDeadline);
    }
  } catch (const DeviceFault&) {
    end();
    if (shared.worker_id == 0 && last_output_.find("libOpenCL") != std::string::npos) {
      throw NoDevice("there is no OpenCL loader (libOpenCL.so.1); install ocl-icd-libopencl1");
    }
    throw;
  }
}

WorkerProcess::~WorkerProcess() { end(); }

void WorkerProcess::end() {
  // Closing the socket ends any worker but a stopped one. While it is open, the id is the worker's.
  if (!still_owns_socket()) {
    socket_.release();
  } else if (const pid_t id = channel().worker_id; id > 1 && read_output()) {
    kill(id, SIGKILL);
  }
}

void WorkerProcess::disown() {
  if (!still_owns_socket()) socket_.release();
  socket_ = Descriptor();
  memory_ = Descriptor();
}

std::vector<DeviceInfo> WorkerProcess::devices() const {
  const auto& listed = channel().devices;
  std::vector<DeviceInfo> devices(listed.begin(),
                                  listed.begin() + std::min(channel().device_count, listed.size()));
  // Drivers report nonsense at times, and plans multiply these numbers.
  for (DeviceInfo& device : devices) {
    device.compute_units = std::clamp<Index>(device.compute_units, 1, 1 << 16);
    for (Index* bytes : {&device.memory_bytes, &device.largest_allocation})
      *bytes = std::clamp<Index>(*bytes, 0, Index{1} << 48);
  }
  return devices;
}

// A program that closes every descriptor may since have given the number to a file of its own.
bool WorkerProcess::still_owns_socket() const {
  return socket_inode(socket_.get()) == socket_inode_;
}

// Keeps the end of what the worker has printed. False once the worker has closed its side.
bool WorkerProcess::read_output() {
  constexpr std::size_t kKept = 400;
  for (int round = 0; round < 64; ++round) {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    last_output_.append(buffer.data(), static_cast<std::size_t>(count));
    last_output_.erase(0, last_output_.size() - std::min(last_output_.size(), kKept));
  }
  return true;
}

void WorkerProcess::check_alive() {
  if (!still_owns_socket()) throw DeviceFault("the program closed the worker's socket");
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
    const auto before = std::chrono::steady_clock::now();
    if (channel().client_bell.wait(seen, spin, kLivenessInterval)) return;
    check_alive();
    // A signal can cut a nap short.
    const auto napped = std::chrono::steady_clock::now() - before;
    stalled += std::min(kLivenessInterval, std::chrono::ceil<std::chrono::milliseconds>(napped));
  }
  throw DeviceFault("the device made no progress for " + std::to_string(deadline.count()) + " s");
}

std::unique_ptr<WorkerProcess> start_worker(const Settings& settings) {
  const std::string executable = locate_installation().worker;
  try {
    return std::make_unique<WorkerProcess>(executable, settings.cache_folder, false);
  } catch (const DeviceFault& fault) {
    auto worker = std::make_unique<WorkerProcess>(executable, settings.cache_folder, true);
    if (worker->devices().empty()) throw;
    const std::string lost = worker->channel().lost_drivers.str();
    settings.log.warn(
        lost.empty() ? std::string("the OpenCL drivers loaded at the second try: ") + fault.what()
                     : "leaving out an OpenCL driver that crashes or hangs on loading: " + lost +
                           "; run `offblas doctor`");
    return worker;
  }
}

}  // namespace offblas
