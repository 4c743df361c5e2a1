#include "system/write_watch/obstacles.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "system/files.hpp"
#include "system/memory_map.hpp"

namespace offblas {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

// A device can write to pages that were pinned before a watch began, and leave no trace in the page
// tables. A lasting pin needs a driver's descriptor or mapping, so any that is not known to be
// harmless rules out watching. Examples are those of CUDA, ROCm, InfiniBand, VFIO and io_uring.
bool may_pin_pages(int descriptor, std::string_view target) {
  if (target.starts_with("anon_inode:")) {
    return !starts_with_any(target.substr(target.find(':') + 1),
                            {"[eventfd]", "[eventpoll]", "[timerfd]", "[signalfd]", "[pidfd]",
                             "[fanotify]", "inotify"});
  }
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISCHR(status.st_mode)) return false;
  // The major numbers of /dev/null and its kin, of consoles and of pseudo-terminals.
  const unsigned driver = major(status.st_rdev);
  return driver != 1 && driver != 4 && driver != 5 && (driver < 136 || driver > 143);
}

bool is_mapping_of_driver(std::string_view name) {
  return starts_with_any(name, {"/dev/", "anon_inode:", "socket:", "/[aio]"}) &&
         !starts_with_any(name, {"/dev/shm/", "/dev/zero", "/dev/hugepages/"});
}

std::optional<WatchObstacle> obstacle_among_descriptors(int own_userfaultfd) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd", error)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor == own_userfaultfd) continue;
    std::error_code was_closed;
    const std::string target = std::filesystem::read_symlink(entry, was_closed);
    if (target == "anon_inode:[userfaultfd]") return WatchObstacle::other_userfaultfd;
    if (may_pin_pages(descriptor, target)) return WatchObstacle::may_be_pinned;
  }
  return error ? std::optional(WatchObstacle::filtered) : std::nullopt;
}

struct ObstacleTexts {
  const char *description, *remedy;
};

ObstacleTexts texts_of(WatchObstacle obstacle) {
  switch (obstacle) {
    case WatchObstacle::old_kernel:
      return {"this kernel has no asynchronous write protection (userfaultfd and PAGEMAP_SCAN)",
              "use Linux 6.7 or later"};
    case WatchObstacle::filtered:
      return {"a seccomp filter or a sandbox refuses userfaultfd, as containers do by default",
              "allow userfaultfd in the container's seccomp profile, or start the container with "
              "--security-opt seccomp=unconfined"};
    case WatchObstacle::may_be_pinned:
      return {"the program uses a driver that could write to its memory unseen",
              "keep CUDA, RDMA and io_uring out of this process (in Julia, set UV_USE_IO_URING=0)"};
    case WatchObstacle::other_userfaultfd:
      return {"the program uses userfaultfd itself", "turn off its other use"};
    case WatchObstacle::not_private:
      return {"the matrix lies in shared memory or in a mapped file", "copy it to ordinary memory"};
    case WatchObstacle::absent_pages: break;
  }
  return {"some pages of the matrix were never written, or are swapped out", "copy the matrix"};
}

}  // namespace

const char* describe(WatchObstacle obstacle) { return texts_of(obstacle).description; }
const char* remedy_for(WatchObstacle obstacle) { return texts_of(obstacle).remedy; }

std::optional<Index> status_field(std::string_view name) {
  const std::string status = read_file("/proc/thread-self/status", 1 << 20).value_or("");
  const std::size_t at = status.find("\n" + std::string(name) + ":");
  if (at == std::string::npos) return std::nullopt;
  return std::strtoll(&status[at + name.size() + 2], nullptr, 10);
}

ProcessSurvey ProcessSurvey::of(Range pages, int own_userfaultfd) {
  if (const auto obstacle = obstacle_among_descriptors(own_userfaultfd)) return {obstacle};
  if (status_field("VmPin") != 0) return {WatchObstacle::may_be_pinned};
  const std::optional<std::vector<MappedRegion>> maps = read_memory_map();
  if (!maps) return {WatchObstacle::filtered};
  Range mappings = pages;
  std::vector<Range> reservations;
  for (const MappedRegion& mapping : *maps) {
    if (is_mapping_of_driver(mapping.name)) return {WatchObstacle::may_be_pinned};
    if (mapping.is_reservation) reservations.push_back(mapping.addresses);
    if (mapping.addresses.within(pages).is_empty()) continue;
    if (!mapping.is_private_and_anonymous) return {WatchObstacle::not_private};
    mappings = {std::min(mappings.begin, mapping.addresses.begin),
                std::max(mappings.end, mapping.addresses.end)};
  }
  // A program may extend its mapping into a neighbouring reservation and then remap both as one.
  // The kernel joins the two only if both are enrolled.
  for (const Range& reserved : reservations) {
    if (reserved.end == mappings.begin) mappings.begin = reserved.begin;
    if (reserved.begin == mappings.end) mappings.end = reserved.end;
  }
  return {.mappings = mappings};
}

}  // namespace offblas
