#pragma once

#include <functional>

namespace offblas {

// Whether orphans become this process's children, as they do for PID 1 and for a subreaper.
bool adopts_orphans();

// Runs `spawn` in a helper process, which adopts whatever that starts and ends with the last of
// them. The helper sends no SIGCHLD, so wait() does not see it. It shares this process's memory, as
// after vfork, and `spawn` must not allocate. Returns its result, or an errno value.
int spawn_under_reaper(const std::function<int()>& spawn);

}  // namespace offblas
