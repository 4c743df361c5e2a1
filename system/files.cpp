#include "system/files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <system_error>

namespace offblas {
namespace {

// The numbers of the Linux system calls pidfd_open and close_range. They are the same on every
// supported architecture, and the headers of older systems do not define them.
constexpr long kPidfdOpen = 434, kCloseRange = 436;

// The device and inode numbers, which identify the file behind a descriptor. Zeros if it is closed.
std::pair<dev_t, ino_t> device_and_inode(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

GuardedDescriptor::GuardedDescriptor(Descriptor descriptor)
    : descriptor_(std::move(descriptor)), identity_(device_and_inode(descriptor_.get())) {}

int GuardedDescriptor::get() const {
  return descriptor_ && device_and_inode(descriptor_.get()) == identity_ ? descriptor_.get() : -1;
}

Descriptor above_standard_streams(Descriptor original, int least) {
  return Descriptor(original ? fcntl(original.get(), F_DUPFD_CLOEXEC, least) : -1);
}

void close_from(int first) {
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  // Linux before 5.9 has no close_range, so close every possible descriptor in turn.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  for (int number = first; number < static_cast<int>(std::min<rlim_t>(files.rlim_cur, 1 << 20));
       ++number)
    close(number);
}

Descriptor watch_process(pid_t process) {
  return Descriptor(static_cast<int>(syscall(kPidfdOpen, process, 0)));
}

std::optional<std::string> read_all(int descriptor, std::size_t limit) {
  std::string content;
  std::array<char, 4096> buffer{};
  while (content.size() <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) return content;
    content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  // Without O_NONBLOCK, open() would hang the program if the path were a named pipe with no writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file ? read_all(file.get(), limit) : std::nullopt;
}

std::string read_if_recent(const std::string& path, int seconds, std::size_t limit) {
  struct stat status {};
  const bool is_recent = stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                         std::abs(std::time(nullptr) - status.st_mtime) <= seconds;
  return is_recent ? read_file(path, limit).value_or("") : "";
}

std::optional<std::string> read_input(const std::string& path, std::size_t limit) {
  if (path == "-") return read_all(STDIN_FILENO, limit);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get(), limit) : std::nullopt;
}

bool write_whole(int descriptor, std::string_view text) {
  // A failed write can raise SIGPIPE or SIGXFSZ, which would kill the program. Block both during
  // the write, and consume the pending signal before unblocking them.
  sigset_t write_signals;
  sigset_t previous;
  sigemptyset(&write_signals);
  sigaddset(&write_signals, SIGPIPE);
  sigaddset(&write_signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &write_signals, &previous);
  const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
  // A partial write sets no errno, so it is reported as a full disk.
  const int cause = written < 0 ? errno : ENOSPC;
  if (cause == EPIPE || cause == EFBIG) {
    const timespec no_wait{};
    sigtimedwait(&write_signals, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = cause;
  return written == static_cast<ssize_t>(text.size());
}

bool replace_file(const std::string& path, std::string_view content, mode_t mode, bool is_durable) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::string draft = folder / (std::string(kDraftPrefix) + "XXXXXX");
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return false;
  fchmod(file.get(), mode);
  if (write_whole(file.get(), content) && (!is_durable || fsync(file.get()) == 0) &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

bool wait_for_lock(int file, LockOwner owner, int seconds) {
  // A length of zero locks the whole file. The loop below tries to take the lock every 2 ms.
  const flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 0, .l_pid = 0};
  for (int attempt = 0; attempt < 500 * seconds; ++attempt) {
    if (fcntl(file, owner == LockOwner::process ? F_SETLK : F_OFD_SETLK, &whole) == 0 ||
        (errno != EAGAIN && errno != EACCES))
      return true;
    usleep(2000);
  }
  return false;
}

void unlock_descriptor(int file) {
  const flock whole{.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 0, .l_pid = 0};
  fcntl(file, F_OFD_SETLK, &whole);
}

std::string error_text(int code) { return std::generic_category().message(code); }

}  // namespace offblas
