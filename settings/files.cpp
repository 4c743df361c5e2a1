#include "settings/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace offblas {
namespace {

std::pair<dev_t, ino_t> identity_of(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

GuardedDescriptor::GuardedDescriptor(Descriptor descriptor)
    : descriptor_(std::move(descriptor)), identity_(identity_of(descriptor_.get())) {}

int GuardedDescriptor::get() const {
  return descriptor_ && identity_of(descriptor_.get()) == identity_ ? descriptor_.get() : -1;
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
  // Without O_NONBLOCK, a named pipe in the file's place would hang the program.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file ? read_all(file.get(), limit) : std::nullopt;
}

std::string error_text(int code) { return std::generic_category().message(code); }

}  // namespace offblas
