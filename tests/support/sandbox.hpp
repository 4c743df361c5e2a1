#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace offblas::test {

// An empty value unsets the variable.
using Environment = std::map<std::string, std::string>;
void set_variables(const Environment& variables);

// Under these, the OpenCL loader finds no driver.
inline Environment no_driver() {
  return {{"OCL_ICD_VENDORS", "/nonexistent/none.icd"}, {"OCL_ICD_FILENAMES", ""}};
}

// The build tree, found from the test program, so that it can be carried to another machine.
std::filesystem::path build_folder();
std::string library_path();
std::string cli_path();

// How a child process ended, with its report lines added up.
struct Outcome {
  int status = 0;  // The exit status, or minus the signal.
  std::string out, err;
  int report_lines = 0;
  int faults = 0, emulated_calls = 0;
  std::string device;
  std::map<std::string, int> device_calls, host_calls;

  int all_device_calls() const;
  int all_host_calls() const;
};

// A scratch folder, and child processes that have the library's settings to themselves. All share
// one kernel cache unless they set OFFBLAS_HOME or a profile.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  std::string path(const std::string& name = "") const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

  // Lays these fields over the device's profile.
  void set_profile(const nlohmann::json& fields);
  void set_idle_seconds(int seconds);

  // Runs `body` in a forked child. Its failed expectations fail the test.
  Outcome run(const Environment& variables, const std::function<void()>& body);

  // Also expects that every call ran on the device, without a fault or a warning.
  Outcome run_on_device(Environment variables, const std::function<void()>& body);

  // Runs a shell command in the scratch folder.
  Outcome shell(const Environment& variables, const std::string& command);

  // The live workers that this sandbox's children started.
  std::vector<int> workers() const { return processes("offblas-worker"); }
  std::vector<int> processes(const std::string& name) const;
  void kill_workers() const;

  // Sends SIGSTOP to the one worker, and returns its id once all its threads have stopped.
  int freeze_worker() const;

  Environment environment;     // For every child.
  bool keeps_workers = false;  // Otherwise each child finds none running.

 private:
  Outcome in_child(const Environment& variables, const std::function<int()>& body);

  std::filesystem::path folder_;
};

// A field of the device that tests run on, from `offblas devices --json`.
nlohmann::json tested_device();

// Under scripts/sanitize.
inline bool is_sanitized() { return std::getenv("SANITIZER_RUNTIME") != nullptr; }

// With THOROUGH set, the tests of the check make all their trials.
inline bool is_thorough() { return std::getenv("THOROUGH") != nullptr; }

// Zero, unless the run is thorough. Such runs make other trials each time.
unsigned first_trial_seed();

// Polls for up to ten seconds.
bool eventually(const std::function<bool()>& condition);

int count_of(const std::string& needle, const std::string& text);

}  // namespace offblas::test
