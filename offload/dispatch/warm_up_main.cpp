// The program offblas-warm-up, which has a shared worker build its kernels ahead of need. See
// WarmUp.

#include <cstdio>

#include "offload/dispatch/warm_up.hpp"
#include "offload/dispatch/worker_supervisor.hpp"
#include "system/machine.hpp"

namespace offblas {
namespace {

void warm_up(const WarmUp& request) {
  close_from(STDERR_FILENO + 1);
  const Descriptor program = watch_process(request.program);
  // The work goes on in a grandchild, so that the user's program never finds a child process that
  // it did not make.
  if (fork() != 0) return;
  Settings settings = parse_settings(secure_getenv);
  settings.database.user = request.database_folder;
  settings.cache_folder = request.cache_folder;
  settings.device = request.device;
  settings.trace_file.clear();
  // This helper is no BLAS program, so its report stays switched off.
  const Settings without_report;
  Report report(without_report, /*started=*/0);
  WorkerSupervisor supervisor(settings, copy_thread_count(settings), report, now);
  const WorkerOptions worker = shared_launch(settings, supervisor.status().index).options;
  if (supervisor.status().is_ruled_out || !worker.is_shared() || chdir("/") != 0) return;
  // Holding this socket address lets only one helper begin with these kernels, even if a whole pool
  // of processes asks at once.
  const RequiredKernels& first = request.kernels.at(0);
  const Descriptor only_one =
      listen_at("warm-up/" + worker.address() + "/" + letter_of(first.precision) +
                std::to_string(index_of(first.last_program())));
  if (!only_one || !supervisor.spawn() || !supervisor.prepare(request.kernels)) return;
  if (!worker.lingers && program && supervisor.status().is_running) {
    is_readable_within(program.get(),
                       1000 * supervisor.status().device->profile.pipeline.idle_seconds);
  }
}

}  // namespace
}  // namespace offblas

int main(int argc, char** argv) {
  try {
    offblas::warm_up(offblas::WarmUp::from(std::vector<std::string>(argv + 1, argv + argc)));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
