#pragma once

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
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

// Everything up to the end of a file or pipe. Nothing, with errno set, on an error or past `limit`.
std::optional<std::string> read_all(int descriptor, std::size_t limit);
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// The words for an errno value.
std::string error_text(int code);

}  // namespace offblas
