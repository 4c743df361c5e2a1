#include <sys/wait.h>

#include <filesystem>

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/ledger_folder.hpp"
#include "cli/summary/text.hpp"
#include "heuristics/device_choice.hpp"
#include "offload/dispatch/warm_up.hpp"
#include "offload/report/report.hpp"
#include "offload/transport/reaper.hpp"
#include "system/clock.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"
#include "system/report_file.hpp"
#include "tuning_db/cards.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas::cli {
namespace {

// Appends an entry to an environment variable that holds a colon-separated list.
void append_to_variable(const char* variable, const std::string& entry) {
  const char* current = std::getenv(variable);
  const bool is_empty = current == nullptr || *current == '\0';
  // The new entry goes last, because a sanitizer's runtime must come first in LD_PRELOAD.
  setenv(variable, (is_empty ? entry : current + (":" + entry)).c_str(), 1);
}

// Sets this process's environment so that the programs which it starts preload `library`.
void preload(const std::filesystem::path& library) {
  if (!exists(library)) throw std::runtime_error("cannot find " + library.string());
  if (library.string().find(':') != std::string::npos) {
    throw std::runtime_error("the loader cannot preload from a path with a colon: " +
                             library.string());
  }
  // The dynamic loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH. If the path contains a
  // space, preload the library by its file name, and put its folder on the search path.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) append_to_variable("LD_LIBRARY_PATH", library.parent_path());
  append_to_variable("LD_PRELOAD", has_space ? library.filename() : library);
  // Keep AddressSanitizer from aborting because a library is loaded before its runtime. The offblas
  // library sets the same default option, but a program's own default options would override that.
  append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

// Whether the program starts an MPI job. The job's ranks use a worker process of their own and may
// run on other machines, so this machine's worker and devices say nothing about them.
bool is_mpi_launcher(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename();
  return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "srun" ||
         name == "aprun";
}

// Corrects the summary's reasons for calls on the host if this machine has no usable device. Until
// a first worker has listed the devices, a program assumes that there is one, and records reasons
// such as "the host is faster". Those are replaced with the true reason, that there is no device.
void blame_missing_device(Summary& summary, const Settings& settings) {
  const auto devices = MachineRecord(settings.cache_folder).read();
  if (!summary.devices.empty() || !devices || choose_device(*devices, settings)) return;
  for (auto& [name, routine] : summary.routines) {
    for (const Reason reason : {Reason::start_not_repaid, Reason::device_starting,
                                Reason::too_close, Reason::host_faster}) {
      if (const auto found = routine.host_reasons.extract(name_of(reason)))
        routine.host_reasons[name_of(Reason::no_device)].add(found.mapped());
    }
  }
}

// Runs the program as a child, and then prints a summary of the BLAS and LAPACK calls of all its
// processes to standard error. Returns the program's wait status.
int run_and_summarise(const std::vector<std::string>& command, const std::string& profile,
                      const Settings& settings, const LedgerFolder& ledgers) {
  // If the user has set OFFBLAS_REPORT, build the summary from that file: MPI ranks on other nodes
  // can write to it, unlike to a file in the local temporary folder.
  const std::string report =
      settings.report_file.empty() ? ledgers.path() + "/report" : settings.report_file;
  setenv("OFFBLAS_REPORT", report.c_str(), 1);
  setenv("OFFBLAS_LEDGERS", ledgers.path().c_str(), 1);
  std::error_code absent;
  // The report file may already hold the lines of earlier runs, which the summary must skip.
  const auto earlier_bytes = static_cast<std::int64_t>(std::filesystem::file_size(report, absent));

  Summary summary;
  const auto add = [&](std::string_view line) { summary.add(line); };
  // Writes the report line of a process that ended without writing its own. If the report cannot be
  // written, the line still counts in the summary.
  const auto append = [&](const std::string& line) {
    try {
      append_to_report(report, line);
    } catch (const std::runtime_error& error) {
      settings.log.warn_once(error.what());
      add(line);
    }
  };
  // Runs one step of making the summary, and turns its failure into a warning: the program must
  // keep running, and its exit status must be passed on, whatever happens to the summary.
  const auto warn_on_failure = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      settings.log.warn_once(std::string("the summary is not whole: ") + error.what());
    }
  };
  const Seconds start = now();
  const int status = run_child(command, [&] { warn_on_failure([&] { ledgers.collect(append); }); });
  const Seconds wall = now() - start;
  warn_on_failure([&] {
    // A signal that killed the program may still be killing its other processes, so wait up to half
    // a second for them. Any that still run after that are counted with their calls so far.
    for (int wait = 0; wait < 50 && ledgers.collect(append); ++wait) usleep(10'000);
    ledgers.collect(append, add);
    if (std::filesystem::exists(report))
      for_each_report_line(report, settings.log, add, absent ? 0 : earlier_bytes);
  });
  warn_on_failure([&] {
    // A shell's statuses 126 and 127 mean that the program could not be started.
    const bool never_ran =
        WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127);
    if (never_ran && summary.is_empty()) return;
    summary.finish();
    // The run also includes the processes that made no calls, and so have not reported.
    summary.wall_seconds = wall;
    summary.busy_seconds = std::min(summary.busy_seconds, wall);
    if (!is_mpi_launcher(command.front())) blame_missing_device(summary, settings);
    std::string text =
        summary.is_empty()
            ? "offblas: no BLAS calls were reported. Either the program makes none, and no GPU "
              "would help it, or its BLAS is linked statically.\n"
            : render_text(measured_section(
                  summary, {.has_estimate = !profile.empty(), .is_end_of_run = true}));
    if (!profile.empty() && !summary.is_empty())
      text +=
          render_text(estimate_section(summary, Estimate(summary, Forecast(settings, profile))));
    write_whole(STDERR_FILENO, text);
  });
  return status;
}

}  // namespace

int run_program(const std::vector<std::string>& command, const std::string& profile, bool quiet) {
  // Check the name given to --as now (card_named throws), so that a typo does not waste a run.
  if (!profile.empty()) card_named(profile);
  preload(locate_installation().library);
  const Settings settings = parse_settings(secure_getenv);
  // There can be no summary if OFFBLAS_REPORT is a pipe or a terminal: reading the report back
  // would consume input that is meant for somebody else.
  std::error_code ignored;
  const bool is_report_unreadable = std::filesystem::is_other(settings.report_file, ignored);
  if (is_report_unreadable && !profile.empty())
    throw std::invalid_argument("--as reads the report back, so OFFBLAS_REPORT must be a file");
  // Start the worker now, so that its start overlaps the program's. With `quiet`, this process
  // becomes the program by exec; if it also adopts orphans, as PID 1 does, the program would find
  // the worker among its children, so the early start is skipped.
  if ((!quiet || !adopts_orphans()) && !is_mpi_launcher(command.front()))
    start_worker_ahead(settings);
  if (quiet || is_report_unreadable) return execute(command);
  std::optional<LedgerFolder> ledgers;
  try {
    ledgers.emplace();
  } catch (const std::runtime_error& error) {
    settings.log.warn(std::string("there will be no summary: ") + error.what());
    return execute(command);
  }
  const int status = run_and_summarise(command, profile, settings, *ledgers);
  // Remove the temporary folder now, because end_like_child may kill this process with a signal.
  ledgers.reset();
  return end_like_child(status);
}

int run_benchmark(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{locate_installation().benchmark};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return execute(command);
}

}  // namespace offblas::cli
