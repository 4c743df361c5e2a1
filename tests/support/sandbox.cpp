#include "tests/support/sandbox.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "system/files.hpp"
#include "system/machine.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

namespace fs = std::filesystem;

int sum_of(const std::map<std::string, int>& calls) {
  int sum = 0;
  for (const auto& [routine, count] : calls) sum += count;
  return sum;
}

void add_report(const std::string& text, Outcome& outcome) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line); ++outcome.report_lines) {
    const auto report = nlohmann::json::parse(line);
    EXPECT_GT(report.at("pid").get<int>(), 0);
    outcome.faults += report.at("faults").get<int>();
    if (!report.at("device").is_null()) outcome.device = report["device"];
    for (const auto& [routine, calls] : report.at("routines").items()) {
      if (calls.at("host_reasons").contains("vector_routine")) continue;
      outcome.device_calls[routine] += calls.at("device_calls").get<int>();
      outcome.emulated_calls += calls.at("emulated_calls").get<int>();
      outcome.host_calls[routine] +=
          calls.at("host_calls").get<int>() + calls.at("workspace_queries").get<int>();
    }
  }
}

// All fields of the borrowed profile, with those of the layers below it, as a file for any GPU.
nlohmann::json borrowed_layer() {
  for (const DeviceInfo& device : devices_with_profiles()) {
    nlohmann::json fields;
    if (find_profile(device, {}, &fields).profile.name() != borrowed_profile()) continue;
    fields["match"] = {{"type", "gpu"}};
    return fields;
  }
  throw std::runtime_error("there is no shipped profile " + borrowed_profile());
}

bool has_stopped(int process) {
  for (const auto& thread : fs::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
    if (count_of("State:\tT", read_file(thread.path() / "status", 1 << 20).value_or("")) == 0)
      return false;
  }
  return true;
}

}  // namespace

fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }
std::string library_path() { return build_folder() / "lib/liboffblas.so"; }
std::string cli_path() { return build_folder() / "bin/offblas"; }

int Outcome::all_device_calls() const { return sum_of(device_calls); }
int Outcome::all_host_calls() const { return sum_of(host_calls); }

Sandbox::Sandbox() {
  std::string pattern = fs::temp_directory_path() / "offblas-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  folder_ = pattern;
  environment = {{"OFFBLAS_REPORT", path("report")},
                 {"OFFBLAS_SANDBOX", path()},
                 {"XDG_DATA_HOME", path("data")},
                 {"XDG_DATA_DIRS", path("site")},
                 {"XDG_CACHE_HOME", build_folder() / "tests/cache"}};
  for (const char* name : {"MODE", "LOG", "HOME", "DEVICE_MEMORY", "THREADS", "HOST_BLAS", "FP64",
                           "REPRODUCIBLE", "TRACE", "WORKER", "RESIDENT"}) {
    environment[std::string("OFFBLAS_") + name] = "";
  }
  // Most GPUs are reached through the rings, so that is what a CPU device should test.
  write("site/offblas/rings.json",
        R"({"format_version": 1, "match": {}, "pipeline": {"direct": false}})");
  if (borrowed_profile().empty()) return;
  write("site/offblas/borrowed.json", borrowed_layer().dump());
  if (const char* fp64 = std::getenv("TEST_FP64")) environment["OFFBLAS_FP64"] = fp64;
}

void Sandbox::use_fault_layer(const std::string& fault) {
  environment["LD_PRELOAD"] = build_folder() / "tests/libfault_layer.so";
  environment["FAULT"] = fault;
  environment["FAULT_FIRED"] = path("fired");
}

Sandbox::~Sandbox() {
  kill_workers();
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Sandbox::write(const std::string& name, const std::string& content) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream(path(name)) << content;
  return path(name);
}

std::string Sandbox::read(const std::string& name) const {
  return read_file(path(name), 1 << 28).value_or("");
}

void Sandbox::set_profile(const nlohmann::json& fields) {
  nlohmann::json profile{{"format_version", 1}, {"match", nlohmann::json::object()}};
  profile.update(fields);
  write("data/offblas/test.json", profile.dump());
}

void Sandbox::set_idle_seconds(int seconds) {
  write("site/offblas/idle.json",
        R"({"format_version": 1, "match": {}, "pipeline": {"idle_seconds": )" +
            std::to_string(seconds) + "}}");
}

void set_variables(const Environment& variables) {
  for (const auto& [name, value] : variables)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
}

Outcome Sandbox::in_child(const Environment& variables, const std::function<int()>& body) {
  if (!keeps_workers) kill_workers();
  fs::remove(path("report"));
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    set_variables(environment);
    set_variables(variables);
    const char *runtime = std::getenv("SANITIZER_RUNTIME"), *preload = std::getenv("LD_PRELOAD");
    if (runtime != nullptr && preload != nullptr)
      setenv("LD_PRELOAD", (std::string(runtime) + ":" + preload).c_str(), 1);
    for (const auto& [name, stream] : {std::pair{"out", STDOUT_FILENO}, {"err", STDERR_FILENO}}) {
      dup2(Descriptor(open(path(name).c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600)).get(), stream);
    }
    fs::current_path(folder_);
    try {
      std::exit(body());
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
      std::abort();
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  Outcome outcome;
  outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  outcome.out = read("out");
  outcome.err = read("err");
  add_report(read("report"), outcome);
  return outcome;
}

Outcome Sandbox::run(const Environment& variables, const std::function<void()>& body) {
  Outcome outcome = in_child(variables, [&] {
    body();
    return testing::Test::HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  return outcome;
}

Outcome Sandbox::run_on_device(Environment variables, const std::function<void()>& body) {
  variables["OFFBLAS_MODE"] = "device";
  Outcome outcome = run(variables, body);
  EXPECT_GT(outcome.all_device_calls(), 0);
  EXPECT_EQ(outcome.all_host_calls(), 0);
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_EQ(outcome.err, "");
  return outcome;
}

Outcome Sandbox::shell(const Environment& variables, const std::string& command) {
  return in_child(variables, [&] { return execlp("sh", "sh", "-c", command.c_str(), nullptr); });
}

std::vector<int> Sandbox::processes(const std::string& name) const {
  std::vector<int> ids;
  for (const auto& process : fs::directory_iterator("/proc")) {
    const auto text = [&](const char* file) {
      return read_file(process.path() / file, 1 << 20).value_or("");
    };
    if (text("comm") == name + "\n" && count_of("OFFBLAS_SANDBOX=" + path(), text("environ")) > 0) {
      ids.push_back(std::stoi(process.path().filename()));
    }
  }
  return ids;
}

void Sandbox::kill_workers() const {
  // A helper would start another worker.
  for (const char* name : {"offblas-warm-up", "offblas-worker"}) {
    for (const int id : processes(name)) {
      kill(id, SIGKILL);
      // It holds its address until its last thread has ended.
      eventually([id] { return has_ended(id); });
    }
  }
}

int Sandbox::freeze_worker() const {
  const int worker = workers().at(0);
  kill(worker, SIGSTOP);
  // One thread takes the signal and then stops the others. Until it is given a core they run on,
  // and on a busy machine that is long enough to serve a small call.
  EXPECT_TRUE(eventually([worker] { return has_stopped(worker); }));
  return worker;
}

nlohmann::json tested_device() {
  static nlohmann::json known;  // Asking starts the driver, which takes a GPU about a second.
  if (!known.is_null()) return known;
  const Outcome listing =
      Sandbox().shell({{"OFFBLAS_MODE", "device"}}, cli_path() + " devices --json");
  for (const auto& device : nlohmann::json::parse(listing.out)) {
    if (device["selected"]) return known = device;
  }
  throw std::runtime_error("the tests need an OpenCL device; install pocl-opencl-icd");
}

unsigned first_trial_seed() {
  return is_thorough()
             ? 10'000U * static_cast<unsigned>(testing::UnitTest::GetInstance()->random_seed())
             : 0;
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 40'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  return false;
}

void await_background_start() {
  const auto is_starting = [](const fs::path& thread) {
    return read_file(thread / "comm", 1 << 10) == "offblas-start\n";
  };
  EXPECT_TRUE(eventually(
      [&] { return std::none_of(fs::directory_iterator("/proc/self/task"), {}, is_starting); }));
}

bool is_asleep(int process) {
  const auto status = read_file("/proc/" + std::to_string(process) + "/status", 1 << 20);
  return count_of("State:\tS", status.value_or("")) > 0;
}

bool runs_hoppers_kernels() {
  return borrowed_profile().empty() && tested_device()["architecture"] == "sm_90";
}

int count_of(const std::string& needle, const std::string& text) {
  int count = 0;
  for (auto at = text.find(needle); at != std::string::npos; at = text.find(needle, at + 1))
    ++count;
  return count;
}

}  // namespace offblas::test
