#include "offload/client/worker_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "offload/client/spawn.hpp"

namespace offblas {
namespace {

using namespace std::chrono_literals;

constexpr auto kLivenessInterval = 20ms;

// Counted in naps, not on the clock, so that a suspended program does not blame its worker.
constexpr auto kStallLimit = 120s;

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

WorkerProcess::WorkerProcess(const std::string& executable, const std::string& cache_folder)
    : memory_(create_shared_memory()), mapping_(memory_.get(), 0, sizeof(Channel)) {
  Channel& shared = *new (mapping_.data()) Channel{};
  shared.protocol = Channel::kProtocol;
  shared.cache_folder = cache_folder;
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
      wait(seen, 0us);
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
  return {listed.begin(), listed.begin() + std::min(channel().device_count, listed.size())};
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
  throw DeviceFault(words.empty() ? "the worker was killed or crashed"
                                  : "the worker ended: " + words);
}

void WorkerProcess::wait(std::uint32_t seen, std::chrono::microseconds spin) {
  for (auto stalled = 0ms; stalled < kStallLimit; spin = 0us) {
    const auto before = std::chrono::steady_clock::now();
    if (channel().client_bell.wait(seen, spin, kLivenessInterval)) return;
    check_alive();
    // A signal can cut a nap short.
    const auto napped = std::chrono::steady_clock::now() - before;
    stalled += std::min(kLivenessInterval, std::chrono::ceil<std::chrono::milliseconds>(napped));
  }
  throw DeviceFault("the device made no progress for " + std::to_string(kStallLimit.count()) +
                    " s");
}

}  // namespace offblas
