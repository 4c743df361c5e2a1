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

// Under these, PoCL's devices are the only ones, and so are numbered from 0. Some loaders add
// NVIDIA's driver to the one that is named.
inline Environment only_pocl() {
  return {{"OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd"}, {"CUDA_VISIBLE_DEVICES", "-1"}};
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
  // The calls by routine, without the vector routines that were only forwarded. Workspace queries
  // are among the host's calls.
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

  // Has workers run under tests/faults/layer, which makes the driver misbehave as FAULT says. It is
  // preloaded, since not every OpenCL loader takes layers.
  void use_fault_layer(const std::string& fault = "");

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

// Under scripts/test-profiles: the shipped profile that the GPU runs in place of its own.
inline std::string borrowed_profile() {
  const char* name = std::getenv("TEST_PROFILE");
  return name != nullptr ? name : "";
}

// Whether the tests run on an NVIDIA Hopper GPU, with the kernels of its own profile.
bool runs_hoppers_kernels();

// Ends a test that needs something which can be installed. The test is skipped with that reason,
// but fails under TEST_EVERYTHING, which CI sets lest a missing package hide a test.
#define SKIP_FOR_LACK_OF(what)                                        \
  do {                                                                \
    if (std::getenv("TEST_EVERYTHING")) FAIL() << "needs " << (what); \
    GTEST_SKIP() << "needs " << (what);                               \
  } while (false)

// Under scripts/sanitize.
inline bool is_sanitized() { return std::getenv("SANITIZER_RUNTIME") != nullptr; }

// With THOROUGH set, the tests of the check make all their trials.
inline bool is_thorough() { return std::getenv("THOROUGH") != nullptr; }

// Zero, unless the run is thorough. Such runs make other trials each time.
unsigned first_trial_seed();

// Polls until the condition holds. It gives up after about two minutes, which only a failure takes.
bool eventually(const std::function<bool()>& condition);

// Waits until no thread of this process is starting a worker in the background.
void await_background_start();

// Whether a process's main thread is blocked in a system call.
bool is_asleep(int process);

int count_of(const std::string& needle, const std::string& text);

}  // namespace offblas::test
