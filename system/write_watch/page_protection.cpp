#include "system/write_watch/page_protection.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <bit>
#include <csignal>
#include <cstring>
#include <thread>

namespace offblas {
namespace {

// The parts of the kernel's interface that the headers of older systems lack. They are described in
// the kernel's admin-guide/mm/pagemap.rst and userfaultfd.rst.
constexpr int kUserModeOnly = 1;
constexpr std::uint64_t kProtectsUnpopulated = 1 << 13, kProtectsAsynchronously = 1 << 15;
constexpr std::uint64_t kRegisterForProtection = 2, kProtect = 1;
constexpr std::uint64_t kEnrolled = 1, kWritten = 2, kOfFile = 4, kPresent = 8, kZeroPage = 32;

struct ProtectionRequest {
  uffdio_range range;
  std::uint64_t mode;
};

struct PageRun {
  std::uint64_t start, end, categories;
};

struct ScanRequest {
  std::uint64_t size = sizeof(ScanRequest), flags = 0;
  std::uint64_t start = 0, end = 0, walk_end = 0;
  std::uint64_t runs = 0, run_count = 0, max_pages = 0;
  std::uint64_t inverted = 0, required = 0, any_of = 0, reported = 0;
};

constexpr unsigned long kSetProtection = _IOWR(UFFDIO, 6, ProtectionRequest);
constexpr unsigned long kScan = _IOWR('f', 16, ScanRequest);

uffdio_range as_request(Range pages) {
  return {static_cast<std::uint64_t>(pages.begin), static_cast<std::uint64_t>(pages.size())};
}

bool set_protection(int userfaultfd, Range pages, std::uint64_t mode) {
  ProtectionRequest request{as_request(pages), mode};
  return ioctl(userfaultfd, kSetProtection, &request) == 0;
}

// The main function of the child process that tries the system calls on a page of its own. It
// returns zero if they work.
[[gnu::no_sanitize("address", "thread")]] int try_system_calls(void* page) {
  // With a limit of exactly one byte Linux writes no core dump, not even to a crash reporter.
  const rlimit no_core_dump{1, 1};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  const auto address = reinterpret_cast<Index>(page);
  const Range pages{address, address + page_bytes()};
  const std::unique_ptr<PageProtection> protection = PageProtection::open();
  const bool works = protection && protection->enrol(pages) && protection->protect(pages) &&
                     protection->is_untouched(pages);
  return works ? 0 : 1;
}

// The child shares this process's memory, so starting it copies nothing. It has no exit signal, so
// the program neither gets SIGCHLD nor finds it with wait().
bool child_survives_system_calls() {
  constexpr std::size_t kStackBytes = 256 << 10;
  void* memory =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  // The lowest page of the stack is the one to be protected, and must be in memory for that.
  auto* stack = static_cast<std::byte*>(memory);
  *stack = std::byte{1};
  // With all signals blocked, none of the program's handlers can run in the child.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t child = clone(try_system_calls, stack + kStackBytes, CLONE_VM | CLONE_VFORK, stack);
  int status = -1;
  if (child > 0) waitpid(child, &status, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  munmap(memory, kStackBytes);
  return status == 0;
}

}  // namespace

Index page_bytes() { return sysconf(_SC_PAGESIZE); }

std::unique_ptr<PageProtection> PageProtection::open() {
  Descriptor userfaultfd = above_standard_streams(
      Descriptor(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | kUserModeOnly))));
  Descriptor pagemap =
      above_standard_streams(Descriptor(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)));
  uffdio_api api{
      .api = UFFD_API, .features = kProtectsAsynchronously | kProtectsUnpopulated, .ioctls = 0};
  if (!userfaultfd || !pagemap || ioctl(userfaultfd.get(), UFFDIO_API, &api) != 0) return nullptr;
  auto protection = std::make_unique<PageProtection>();
  protection->userfaultfd_ = GuardedDescriptor(std::move(userfaultfd));
  protection->pagemap_ = GuardedDescriptor(std::move(pagemap));
  return protection;
}

std::optional<WatchObstacle> PageProtection::obstacle_from_filter() {
  if (status_field("Seccomp") == 0) return std::nullopt;
  // Before Linux 5.16, a signal that kills the child also kills all that share its memory.
  utsname system{};
  if (uname(&system) != 0 || strverscmp(system.release, "5.16") < 0)
    return WatchObstacle::old_kernel;
  return child_survives_system_calls() ? std::nullopt : std::optional(WatchObstacle::filtered);
}

bool PageProtection::enrol(Range mappings) const {
  uffdio_register request{
      .range = as_request(mappings), .mode = kRegisterForProtection, .ioctls = 0};
  return ioctl(descriptor(), UFFDIO_REGISTER, &request) == 0;
}

bool PageProtection::protect(Range pages) const {
  return set_protection(descriptor(), pages, kProtect);
}

void PageProtection::unprotect(Range pages) const { set_protection(descriptor(), pages, 0); }

Index PageProtection::end_of_clean_run(Range pages, bool must_be_present) const {
  // The scan lists the runs of pages that meet all conditions, and stops after the first run.
  PageRun run{};
  ScanRequest request{
      .start = static_cast<std::uint64_t>(pages.begin),
      .end = static_cast<std::uint64_t>(pages.end),
      .runs = reinterpret_cast<std::uint64_t>(&run),
      .run_count = 1,
      .inverted = kWritten | kOfFile | kZeroPage,
      .required = kEnrolled | kWritten | kOfFile | kZeroPage | (must_be_present ? kPresent : 0),
      .reported = kEnrolled};
  const bool has_run = ioctl(pagemap_.get(), kScan, &request) == 1 && run.start == request.start;
  return has_run ? static_cast<Index>(run.end) : pages.begin;
}

// Linux moves pages to compact memory or to balance NUMA nodes, and meanwhile a page is not mapped.
// mincore tells such a page from one that was never written, or that lies on disk.
bool PageProtection::may_be_migrating(Index page) const {
  unsigned char is_in_memory = 0;
  return end_of_clean_run({page, page + page_bytes()}, /*must_be_present=*/false) > page &&
         mincore(std::bit_cast<void*>(page), 1, &is_in_memory) == 0 && (is_in_memory & 1) != 0;
}

bool PageProtection::is_untouched(Range pages) const {
  // The host's own routine would have to wait for a migrating page too. It is usually back within a
  // millisecond, but the kernel's thread that moves it may lose its core for much longer.
  constexpr std::chrono::microseconds kPause(200);
  constexpr int kMostPauses = 500;
  for (int pauses = 0;; ++pauses) {
    pages.begin = end_of_clean_run(pages, /*must_be_present=*/true);
    // If the program has closed our userfaultfd, any protection of the pages is now another's.
    if (pages.is_empty()) return descriptor() >= 0;
    if (pauses == kMostPauses || !may_be_migrating(pages.begin)) return false;
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace offblas
