#pragma once

#include <memory>

#include "problem/shape.hpp"
#include "system/files.hpp"
#include "system/write_watch/obstacles.hpp"

namespace offblas {

// Linux's asynchronous write protection (userfaultfd with PAGEMAP_SCAN, from Linux 6.7). A write to
// a protected page succeeds without a signal, and only clears a bit that a later scan can read. All
// ranges are addresses of whole pages. Destruction lifts all protection.
class PageProtection {
 public:
  // Returns null if the kernel lacks the feature or refuses it.
  static std::unique_ptr<PageProtection> open();

  // Returns an obstacle unless the calling thread can use every function of this class and survive.
  // A seccomp filter may kill a process for a system call, so under a filter a child process tries
  // them first.
  static std::optional<WatchObstacle> obstacle_from_filter();

  // Allows `protect` within these mappings. Pass whole mappings only: the kernel splits a mapping
  // that is enrolled in part, and the program's own mremap of it would then fail.
  bool enrol(Range mappings) const;

  bool protect(Range pages) const;
  void unprotect(Range pages) const;

  // Returns true only on positive proof: every page is mapped, enrolled, in memory, private,
  // anonymous and still protected. Asking merely for written pages would miss those that the
  // program has discarded or unmapped. It waits for a page that the kernel is just moving.
  bool is_untouched(Range pages) const;

  // The number of the userfaultfd, or -1 if the program has closed it.
  int descriptor() const { return userfaultfd_.get(); }

 private:
  // The end of the run of enrolled, private, anonymous and still protected pages with which `pages`
  // begins, or `pages.begin` if there is no such run.
  Index end_of_clean_run(Range pages, bool must_be_present) const;
  bool may_be_migrating(Index page) const;

  GuardedDescriptor userfaultfd_, pagemap_;
};

Index page_bytes();

}  // namespace offblas
