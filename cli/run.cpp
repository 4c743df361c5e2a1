#include <cstdio>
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
#include "tuning_db/machine_record.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas::cli {
namespace {

void add_to_list(const char* variable, const std::string& entry) {
  const char* current = std::getenv(variable);
  const bool is_empty = current == nullptr || *current == '\0';
  // After what is there, because sanitizer runtimes insist on coming first.
  setenv(variable, (is_empty ? entry : current + (":" + entry)).c_str(), 1);
}

void preload(const std::filesystem::path& library) {
  if (!exists(library)) throw std::runtime_error("cannot find " + library.string());
  if (library.string().find(':') != std::string::npos) {
    throw std::runtime_error("the loader cannot preload from a path with a colon: " +
                             library.string());
  }
  // LD_PRELOAD splits at spaces; the search path does not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) add_to_list("LD_LIBRARY_PATH", library.parent_path());
  add_to_list("LD_PRELOAD", has_space ? library.filename() : library);
  // The library asks for this too, but a program may have default options of its own.
  add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
}

// The ranks of a job have a worker of their own, and may be on other machines.
bool is_launcher(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename();
  return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "srun" ||
         name == "aprun";
}

// Until a first worker has looked, a program counts on a device. If there is none, that is why.
void blame_missing_device(Summary& summary, const Settings& settings) {
  const auto devices = MachineRecord(settings.cache_folder).read();
  if (!summary.devices.empty() || !devices || choose_device(*devices, settings)) return;
  for (auto& [name, routine] : summary.routines) {
    for (const Reason hope : {Reason::start_not_repaid, Reason::device_starting, Reason::too_close,
                              Reason::host_faster}) {
      if (const auto found = routine.host_reasons.extract(name_of(hope)))
        routine.host_reasons[name_of(Reason::no_device)].add(found.mapped());
    }
  }
}

// Runs the program, and prints the summary of all its processes. Returns its wait status.
int run_and_summarise(const std::vector<std::string>& command, const std::string& profile,
                      const Settings& settings, const LedgerFolder& ledgers) {
  // A report that the user asked for serves the summary too: ranks on other nodes can reach it.
  const std::string report =
      settings.report_file.empty() ? ledgers.path() + "/report" : settings.report_file;
  setenv("OFFBLAS_REPORT", report.c_str(), 1);
  setenv("OFFBLAS_LEDGERS", ledgers.path().c_str(), 1);
  std::error_code absent;
  const auto earlier_bytes = static_cast<std::int64_t>(std::filesystem::file_size(report, absent));

  Summary summary;
  const auto add = [&](std::string_view line) { summary.add(line); };
  const auto append = [&](const std::string& line) {
    try {
      append_to_report(report, line);
    } catch (const std::runtime_error& error) {
      settings.log.warn_once(error.what());
      add(line);
    }
  };
  // Whatever goes wrong with the summary, the program runs on, and its status is passed on.
  const auto unless_it_fails = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      settings.log.warn_once(std::string("the summary is not whole: ") + error.what());
    }
  };
  const Seconds start = now();
  const int status = run_child(command, [&] { unless_it_fails([&] { ledgers.collect(append); }); });
  const Seconds wall = now() - start;
  unless_it_fails([&] {
    // A signal that has ended the program may still be ending its other processes.
    for (int wait = 0; wait < 50 && ledgers.collect(append); ++wait) usleep(10'000);
    ledgers.collect(append, add);
    if (std::filesystem::exists(report))
      for_each_report_line(report, settings.log, add, absent ? 0 : earlier_bytes);
  });
  unless_it_fails([&] {
    summary.wall_seconds = wall;
    if (!is_launcher(command.front())) blame_missing_device(summary, settings);
    std::string text = summary.is_empty() ? "offblas: no BLAS calls were reported\n"
                                          : text_of(profile_of(summary));
    if (!profile.empty() && !summary.is_empty())
      text += text_of(estimate_of(summary, Estimate(summary, Forecast(settings, profile))));
    write_whole(STDERR_FILENO, text);
  });
  return status;
}

}  // namespace

int run_program(const std::vector<std::string>& command, const std::string& profile, bool quiet) {
  if (!profile.empty()) typical_device(profile);  // A mistyped name must not cost a whole run.
  preload(locate_installation().library);
  const Settings settings = parse_settings(secure_getenv);
  // If this process becomes the program, that must not find the worker among its children.
  if ((!quiet || !adopts_orphans()) && !is_launcher(command.front())) start_worker_ahead(settings);
  // Reading a pipe or a terminal back would take what is meant for somebody else.
  if (std::error_code ignored; quiet || std::filesystem::is_other(settings.report_file, ignored))
    return execute(command);
  std::optional<LedgerFolder> ledgers;
  try {
    ledgers.emplace();
  } catch (const std::runtime_error& error) {
    settings.log.warn(std::string("there will be no summary: ") + error.what());
    return execute(command);
  }
  const int status = run_and_summarise(command, profile, settings, *ledgers);
  ledgers.reset();
  return end_like_child(status);
}

int run_benchmark(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{locate_installation().benchmark};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return execute(command);
}

}  // namespace offblas::cli
