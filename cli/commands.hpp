#pragma once

#include <optional>
#include <string>
#include <vector>

namespace offblas::cli {

// Each returns the exit status, or throws with a message for the user. A `profile` is a shipped one
// to estimate for, or empty.

int run_program(const std::vector<std::string>& command, const std::string& profile, bool quiet);
int list_devices(bool as_json);
int stop_workers();
int run_doctor(bool all_devices, bool as_json);

struct ReportOptions {
  std::vector<std::string> files;  // With `as_html`, one may be the page.
  bool as_html = false;
  std::string trace, profile;
};
int merge_reports(ReportOptions options, bool as_json);

struct TuneOptions {
  double budget = 240;
  std::vector<std::string> precisions, shapes;
  std::string report;
  bool fresh = false;
  std::optional<int> most_kernels;
};
int run_tuner(const TuneOptions& options, bool as_json);

// `words` are a routine and its sizes, or one case as the benchmark takes it.
int explain(const std::vector<std::string>& words, const std::string& profile, bool as_json);

int list_database(bool as_json);
int show_profile();
int export_database(const std::string& file);
int import_database(const std::string& file);
int reset_database();
int print_database_path(bool as_json);

int run_benchmark(const std::vector<std::string>& arguments);

}  // namespace offblas::cli
