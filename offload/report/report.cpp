#include "offload/report/report.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <memory>
#include <stdexcept>

#include "system/files.hpp"

namespace offblas {
namespace {

// The total duration of this thread's calls that have their own entry in the report. An outer call
// subtracts the growth of this total from its own duration.
constinit thread_local Nanoseconds recorded_time = 0;

// Maps zero-filled private memory for a Ledger. If `at` is given, it replaces the mapping there.
void* map_memory(void* at = nullptr) {
  return mmap(at, sizeof(Ledger), PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0), -1, 0);
}

// Creates and maps a file for a Ledger, filling in the mkstemp template `path`, or returns
// MAP_FAILED. The mapping holds the file's flock until the process ends, which is how `offblas run`
// detects that end. Disk blocks are allocated at once, since a disk that filled up later would
// cause SIGBUS.
void* map_new_file(std::string& path) {
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < sizeof(Ledger)) return MAP_FAILED;
  const Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) return MAP_FAILED;
  void* memory =
      flock(file.get(), LOCK_SH) == 0 && posix_fallocate(file.get(), 0, sizeof(Ledger)) == 0
          ? mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED) unlink(path.c_str());
  return memory;
}

}  // namespace

// Creates the ledger in a file if `offblas run` has named a folder, and otherwise in anonymous
// memory. If two threads race, the loser discards its ledger and returns the winner's.
Ledger* Report::make_ledger() noexcept try {
  const ThreadStateGuard guard;
  auto path = std::make_unique<std::string>(settings_.ledger_folder + "/ledger-XXXXXX");
  void* memory = settings_.ledger_folder.empty() ? MAP_FAILED : map_new_file(*path);
  const bool is_in_file = memory != MAP_FAILED;
  if (!is_in_file) memory = map_memory();
  if (memory == MAP_FAILED) return nullptr;
  auto* fresh = static_cast<Ledger*>(memory);
  fresh->begin(started_, settings_.ranks.global, settings_.trace_file);
  Ledger* earlier = nullptr;
  if (ledger_.compare_exchange_strong(earlier, fresh)) {
    if (is_in_file) file_ = path.release();
    return fresh;
  }
  if (is_in_file) unlink(path->c_str());
  munmap(memory, sizeof(Ledger));
  return earlier;
} catch (const std::bad_alloc&) {
  return nullptr;
}

std::string Report::line() const {
  const Ledger* ledger = ledger_;
  // Only this thread's call in progress counts as unfinished, as when a signal handler calls exit()
  // during it. The calls of other threads may still complete.
  return ledger != nullptr ? ledger->line(nanoseconds_on(), shard()) : "";
}

void Report::write() {
  if (settings_.report_file.empty()) return;
  // If the report file was in the temporary folder of an `offblas run` that has already ended and
  // removed the folder, nobody is left to read the report.
  const std::string& folder = settings_.ledger_folder;
  if (!folder.empty() && settings_.report_file.starts_with(folder) &&
      access(folder.c_str(), F_OK) != 0)
    return;
  append_to_report(settings_.report_file, line());
  if (const std::string* file = file_) unlink(file->c_str());
}

// The fork may have happened inside a BLAS call that still holds a pointer to the parent's ledger.
// So the ledger is replaced by private memory at the same address, instead of being unmapped.
void Report::reset_in_child() {
  if (Ledger* parents = ledger_.exchange(nullptr)) map_memory(parents);
  file_ = nullptr;
  started_ = nanoseconds_on();
}

std::size_t Report::shard() {
  static constinit std::atomic<std::size_t> threads = 0;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::size_t number = 0;
  if (number == 0) number = ++threads;
  return number % Ledger::kShards;
}

void append_to_report(const std::string& path, std::string_view lines) {
  if (lines.empty()) return;
  const auto failure = [&] {
    return std::runtime_error("cannot write OFFBLAS_REPORT=" + path + ": " + error_text(errno));
  };
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file) throw failure();
  // Lock the file, because on NFS simultaneous appends from several nodes overwrite each other.
  wait_for_lock(file.get(), LockOwner::process, /*seconds=*/1);
  // The file's last byte is read through a second descriptor, since the report may be a pipe or be
  // write-only. That descriptor stays open until after the write, because closing any descriptor of
  // a file releases the process's POSIX lock on it.
  struct stat status {};
  const bool is_regular = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  const Descriptor reader(is_regular ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  // A full disk or a file size limit may have cut the last line short. Start a new line then.
  char last = '\n';
  const bool ends_within_a_line =
      status.st_size > 0 && pread(reader.get(), &last, 1, status.st_size - 1) == 1 && last != '\n';
  const std::string text = (ends_within_a_line ? "\n" : "") + std::string(lines);
  if (!write_whole(file.get(), text)) throw failure();
}

TimedCall::TimedCall(Ledger* ledger, RoutineId id) : ledger_(ledger) {
  if (ledger_ == nullptr) return;
  listed_before_ = recorded_time;
  start_ = nanoseconds_on();
  if (!is_inner_) ledger_->open_call(Report::shard(), id, start_);
}

void TimedCall::close(void* call) {
  auto& own = *static_cast<TimedCall*>(call);
  if (own.ledger_ != nullptr && !own.is_inner_) own.ledger_->close_call(Report::shard());
  own.ledger_ = nullptr;
}

void TimedCall::end(CallRecord call) {
  Ledger* ledger = ledger_;
  if (ledger == nullptr || !is_listed(/*was_on_device=*/!call.host_reason)) return;
  call.taken = nanoseconds_on() - start_ - (recorded_time - listed_before_);
  call.origin = origin_;
  // A nested call is charged to the outermost call's caller, but is not a call of its host routine.
  if (is_inner_) call.origin.host = nullptr;
  recorded_time += call.taken;
  close(this);
  ledger->add(call);
}

}  // namespace offblas
