#pragma once

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace offblas {

// Owns a file descriptor.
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

// A descriptor held across calls. The program may close it, and give its number to a file of its
// own, which must then be left alone.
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

  // -1 once it is no longer ours.
  int get() const;

 private:
  Descriptor descriptor_;
  std::pair<dev_t, ino_t> identity_;
};

// Closes this descriptor and all above it. It allocates nothing. The C library has this only from
// glibc 2.34 on.
void close_from(int first);

// A descriptor that becomes readable when the process ends. None before Linux 5.3.
Descriptor watch_process(pid_t process);

// Everything up to the end of a file or pipe. Nothing, with errno set, on an error or past `limit`.
std::optional<std::string> read_all(int descriptor, std::size_t limit);
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// For a name on the command line: - is standard input, and a pipe is waited for.
std::optional<std::string> read_input(const std::string& path, std::size_t limit);

// One write, so that lines from several threads and processes stay whole. It raises no signal,
// even on a closed pipe or past the file size limit. False, with errno set, when it fell short.
bool write_whole(int descriptor, std::string_view text);

inline constexpr std::string_view kDraftPrefix = ".offblas-draft-";

// Puts the content in the file's place in one step, through a draft in the same folder.
// With `is_durable` it also survives a power cut. False, with errno set, if the file is unchanged.
bool replace_file(const std::string& path, std::string_view content, mode_t mode,
                  bool is_durable = false);

// A process's lock does not pass to a fork. A descriptor's also keeps out the process's other
// threads.
enum class LockOwner { process, descriptor };

// Locks a whole file, on NFS too. False after `seconds`, since the holder may have been stopped. A
// file system without locks counts as locked.
bool wait_for_lock(int file, LockOwner owner, int seconds);
void unlock_descriptor(int file);

// The words for an errno value.
std::string error_text(int code);

}  // namespace offblas
