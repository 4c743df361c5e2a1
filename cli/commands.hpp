#pragma once

#include <optional>
#include <string>
#include <vector>

namespace offblas::cli {

// The subcommands of the `offblas` command. Each throws with a message for the user on failure, and
// those that return an int return the exit status. A `profile` is the value of --as: the name of a
// card or of a shipped GPU profile to estimate times for, or empty. `as_json` is the --json flag.

// `offblas run`: runs a program with the library preloaded. Unless `quiet`, then prints a summary
// of where the program's BLAS and LAPACK calls ran.
int run_program(const std::vector<std::string>& command, const std::string& profile, bool quiet);
// `offblas devices`: lists the OpenCL devices, with their shared worker processes and their
// clients.
void list_devices(bool as_json);
// `offblas stop`: ends this user's shared worker processes, which frees the devices.
void stop_workers();
// `offblas doctor`: checks the installation, the drivers and the kernels. With `all_devices` it
// also tests the kernels on devices that programs would not use. Returns 1 if it finds a problem.
int run_doctor(bool all_devices, bool as_json);

// The command-line options of `offblas report`.
struct ReportOptions {
  // The report files to read. With `as_html`, a name ending in .html or .htm is the output instead.
  std::vector<std::string> files;
  bool as_html = false;
  // The values of --trace (the trace file for the HTML timeline) and --as. Empty if not given.
  std::string trace, profile;
};
// `offblas report`: adds up files that were written under OFFBLAS_REPORT, and prints the result as
// text, JSON or HTML.
void merge_reports(ReportOptions options, bool as_json);

// The command-line options of `offblas tune`.
struct TuneOptions {
  // The time that tuning may take, in seconds.
  double budget = 240;
  std::vector<std::string> precisions, shapes;
  // A file written under OFFBLAS_REPORT, whose matrix shapes are to be tuned for. Empty for none.
  std::string report;
  // Whether to measure again the candidates that earlier tuning runs have already tried.
  bool fresh = false;
  // A limit on the number of kernels to try. With a limit, the copy pipeline is not tuned.
  std::optional<int> most_kernels;
};
// `offblas tune`: searches for the device's best parameters, and stores them in the tuning
// database.
int run_tuner(const TuneOptions& options, bool as_json);

// `offblas explain`: prints whether a call would run on the host or the device, and why. `words`
// are a routine or a function such as eigh, its sizes and its flags, either apart or joined as in
// "dgemm:4096x4096x64".
void explain(const std::vector<std::string>& words, const std::string& profile, bool as_json);

// `offblas db list`: prints each file of the tuning database, with what it matches or its error.
void list_database(bool as_json);
// `offblas db show`: prints the selected device's profile, merged from all files that apply.
void show_profile();
// `offblas db export`: writes the user's database files as one JSON document. "-" is stdout.
void export_database(const std::string& file);
// `offblas db import`: merges an export or a single profile into the user's database. "-" is stdin.
void import_database(const std::string& file);
// `offblas db reset`: moves the user's database files to a backup folder.
void reset_database();
// `offblas db path`: prints the user's database folder; in JSON also the site's and the cache's.
void print_database_path(bool as_json);

// `offblas bench`: replaces this process with the benchmark program, passing `arguments` on.
int run_benchmark(const std::vector<std::string>& arguments);

}  // namespace offblas::cli
