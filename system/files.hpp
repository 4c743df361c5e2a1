#pragma once

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace offblas {

// Owns a file descriptor, and closes it on destruction. The number -1 means that there is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Owns a file descriptor that offblas keeps open between BLAS calls. The user's program may close
// it meanwhile, and get the same number for a file of its own. This class detects that from the
// device and inode numbers, and then neither uses nor closes the program's file.
class GuardedDescriptor {
 public:
  GuardedDescriptor() = default;
  explicit GuardedDescriptor(Descriptor descriptor);
  GuardedDescriptor(GuardedDescriptor&&) = default;
  GuardedDescriptor& operator=(GuardedDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(identity_, other.identity_);
    return *this;
  }
  ~GuardedDescriptor() {
    if (get() < 0) descriptor_.release();
  }

  // The descriptor's number, or -1 if it no longer refers to the file that offblas opened.
  int get() const;

 private:
  Descriptor descriptor_;
  std::pair<dev_t, ino_t> identity_;  // The device and inode numbers of the original file.
};

// Moves a descriptor that offblas keeps open to a number from `least` on. A program that has closed
// its standard streams may still write to descriptors 0 to 2, and must not hit one of ours. The
// result is empty, with errno set, on failure or if `original` is empty.
Descriptor above_standard_streams(Descriptor original, int least = STDERR_FILENO + 1);

// Closes the file descriptor `first` and all higher ones, without allocating memory. It stands in
// for closefrom(), which glibc has only from version 2.34 on.
void close_from(int first);

// Returns a file descriptor (a pidfd) that becomes readable when the process ends. The result is
// empty on failure, as on Linux before 5.3.
Descriptor watch_process(pid_t process);

// Reads a file or pipe to its end. Returns nullopt, with errno set, on an error or if there are
// more than `limit` bytes.
std::optional<std::string> read_all(int descriptor, std::size_t limit);
// Opens `path` and reads it like read_all, but never waits for the writer of a named pipe.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// Reads a cache file like read_file, provided that it belongs to this user and was last written
// within `seconds` of now. Returns an empty string for any other file, and on an error.
std::string read_if_recent(const std::string& path, int seconds, std::size_t limit);

// Reads a file that the user named on the command line, like read_all. The name "-" means standard
// input, and a named pipe is waited for.
std::optional<std::string> read_input(const std::string& path, std::size_t limit);

// Writes `text` with a single write() call, so that lines from several threads and processes do not
// interleave. It raises no signal, even on a closed pipe or past the file size limit. Returns
// false, with errno set, unless all of the text was written.
bool write_whole(int descriptor, std::string_view text);

// The names of replace_file's temporary files begin with this prefix.
inline constexpr std::string_view kDraftPrefix = ".offblas-draft-";

// Replaces or creates a file atomically: writes `content` to a temporary file in the same folder,
// and renames that to `path`. With `is_durable` the content is synced to disk first, so that it
// survives a power cut. Returns false, with errno set, if the file was left unchanged.
bool replace_file(const std::string& path, std::string_view content, mode_t mode,
                  bool is_durable = false);

// Who holds a file lock. A `process` lock (F_SETLK) is not inherited by a forked child. A
// `descriptor` lock (F_OFD_SETLK) belongs to the open file, so it also excludes other threads of
// the same process.
enum class LockOwner { process, descriptor };

// Takes an exclusive lock on a whole file, in a way that also works on NFS. Gives up and returns
// false after `seconds`, since the holder may be a stopped process. On a file system that does not
// support locks, it returns true without locking.
bool wait_for_lock(int file, LockOwner owner, int seconds);
// Releases a lock that wait_for_lock took with LockOwner::descriptor.
void unlock_descriptor(int file);

// The message for an errno value, as strerror gives it.
std::string error_text(int code);

}  // namespace offblas
