#include "cli/child.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas::cli {

int execute(const std::vector<std::string>& command) {
  const std::vector<char*> arguments = pointers_to(command);
  execvp(arguments[0], arguments.data());
  const int cause = errno;
  std::fprintf(stderr, "offblas: cannot run %s: %s\n", arguments[0], error_text(cause).c_str());
  return cause == ENOENT ? 127 : 126;
}

int run_child(const std::vector<std::string>& command, const std::function<void()>& while_waiting) {
  sigset_t watched;
  sigset_t original_mask;
  sigemptyset(&watched);
  for (const int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH}) {
    sigaddset(&watched, number);
  }
  sigprocmask(SIG_BLOCK, &watched, &original_mask);
  // This process may have inherited SIGCHLD as ignored, in which case the kernel would discard the
  // child's exit status. Restore the default here; the child gets the inherited setting back.
  const sighandler_t original_handler = std::signal(SIGCHLD, SIG_DFL);

  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork: " + error_text(errno));
  if (child == 0) {
    // SIGKILL cannot be caught and forwarded, so have the kernel kill the child if this process
    // dies.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, original_handler);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    _exit(execute(command));
  }
  for (;;) {
    siginfo_t signal{};
    const timespec interval{0, 200'000'000};
    if (sigtimedwait(&watched, &signal, &interval) < 0) {
      while_waiting();
    } else if (signal.si_signo == SIGCHLD) {
      if (int status = 0; waitpid(child, &status, WNOHANG) == child) return status;
    } else if (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP) {
      // Forward the signal to the child. The condition leaves out signals from the terminal, such
      // as Ctrl-C: the kernel sends those to the whole process group, so the child already has
      // them.
      kill(child, signal.si_signo);
    }
  }
}

int end_like_child(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  // Disable core dumps, since a core file of this process would overwrite the child's.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  sigset_t fatal_signal;
  sigemptyset(&fatal_signal);
  sigaddset(&fatal_signal, number);
  sigprocmask(SIG_UNBLOCK, &fatal_signal, nullptr);
  std::raise(number);
  return 128 + number;
}

}  // namespace offblas::cli
