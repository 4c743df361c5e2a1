#include <fcntl.h>

#include <cstdio>
#include <filesystem>

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "offload/dispatch/warm_up.hpp"
#include "offload/transport/reaper.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"
#include "system/text.hpp"
#include "tuning_db/kernel_cache.hpp"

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

// Beside the program's own start-up: for double precision, and all that earlier programs have used.
void start_worker_early(const Settings& settings, const std::string& program) {
  // The ranks of a job have a worker of their own, and may be on other machines.
  const std::string name = std::filesystem::path(program).filename();
  const bool is_launcher = name.starts_with("mpirun") || name.starts_with("mpiexec") ||
                           name == "srun" || name == "aprun";
  if (settings.mode == Mode::host || !settings.shares_worker || is_launcher) return;
  std::vector<KernelKey> kernels{{Precision::f64}};
  for (const bool is_lapack : {false, true}) {
    const PerPrecision<bool> cached = cached_precisions(settings.cache_folder, is_lapack);
    for (const Precision precision : kPrecisions) {
      if (cached[index_of(precision)]) kernels.push_back({precision, is_lapack});
    }
  }
  start_warm_up(settings, kernels);
}

std::string file_text(const std::string& path) { return read_file(path, 1 << 30).value_or(""); }

}  // namespace

int run_program(const std::vector<std::string>& command, bool quiet) {
  preload(locate_installation().library);
  const Settings settings = parse_settings(secure_getenv);
  // If this process becomes the program, that must not find the worker among its children.
  if (!quiet || !adopts_orphans()) start_worker_early(settings, command.front());
  if (quiet) return execute(command);

  // A report that the user asked for serves the summary too.
  std::string report = settings.report_file;
  const bool is_ours = report.empty();
  // Reading a pipe or a terminal back would take what is meant for somebody else.
  if (std::error_code ignored; std::filesystem::is_other(report, ignored)) return execute(command);
  if (is_ours) {
    std::error_code no_folder;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(no_folder);
    report = absolute((no_folder ? "/tmp" : folder) / "offblas-report-XXXXXX");
    if (!Descriptor(mkostemp(report.data(), O_CLOEXEC))) {
      settings.log.warn("there will be no summary: cannot create " + report + ": " +
                        error_text(errno));
      return execute(command);
    }
  }
  setenv("OFFBLAS_REPORT", report.c_str(), 1);
  const std::size_t earlier_bytes = file_text(report).size();
  const int status = run_child(command);
  const std::string lines = file_text(report);
  if (is_ours) unlink(report.c_str());
  Summary summary;
  for (const std::string& line : split(lines.substr(std::min(earlier_bytes, lines.size())), '\n')) {
    try {
      summary.add(line);
    } catch (const std::exception&) {
      // A process was killed in mid-line.
    }
  }
  write_whole(STDERR_FILENO, summary.by_routine());
  return end_like_child(status);
}

int run_benchmark(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{locate_installation().benchmark};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return execute(command);
}

}  // namespace offblas::cli
