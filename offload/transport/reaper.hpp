#pragma once

#include <functional>

namespace offblas {

// Whether orphaned descendants become children of this process, as they do for PID 1 and for a
// subreaper (PR_SET_CHILD_SUBREAPER).
bool adopts_orphans();

// Runs `spawn` in a helper process, the reaper, so that the processes it starts never become
// children of the program. The reaper adopts them, and exits after the last of them. The reaper
// sends no SIGCHLD, so the program's wait() does not see it. It shares this process's memory, as
// after vfork, so `spawn` must not allocate. Returns the result of `spawn`, or an errno value.
int spawn_under_reaper(const std::function<int()>& spawn);

}  // namespace offblas
