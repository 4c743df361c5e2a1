#include "bench/measure.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "offload/worker/opencl.hpp"
#include "system/files.hpp"
#include "system/log.hpp"
#include "workload/peer_library.hpp"

namespace offblas::bench {
namespace {

Json outcome_of(const std::function<Json()>& measurement) {
  try {
    return measurement();
  } catch (const Absent& absence) {
    return {{"absent", absence.what()}};
  } catch (const std::exception& error) {
    return {{"error", describe(error)}};
  }
}

// Searches `folder`, which is /proc or a process's task folder, for a process or thread called
// `name` whose environment contains `env_text`. Returns its path, or an empty string.
std::string find_in_proc(const char* folder, const std::string& name,
                         const std::string& env_text = "") {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (read_file(entry.path() / "comm", 64) == name + "\n" &&
        read_file(entry.path() / "environ", 1 << 20).value_or("").find(env_text) !=
            std::string::npos) {
      return entry.path();
    }
  }
  return "";
}

// Whether offblas's background thread that starts the device is running in this process.
bool is_starting() { return !find_in_proc("/proc/self/task", "offblas-start").empty(); }

}  // namespace

Json isolated(const std::function<Json()>& measurement) {
  const ScratchFile answer;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork: " + error_text(errno));
  if (child == 0) {
    // The worker inherits this mark, by which `own_worker` finds it.
    setenv("BENCHMARK_PROCESS", (std::to_string(getpid()) + ";").c_str(), /*overwrite=*/1);
    // The worker's memory is part of the result, so no other program may share the worker.
    setenv("OFFBLAS_WORKER", "private", /*overwrite=*/1);
    // A call is repeated only to time it, so each repetition must upload its operands.
    setenv("OFFBLAS_RESIDENT", "0", /*overwrite=*/1);
    dup2(STDERR_FILENO, STDOUT_FILENO);  // Keeps whatever a peer prints out of our JSON.
    const std::string text =
        outcome_of(measurement)
            .dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
    write_whole(open(answer.path().c_str(), O_WRONLY), text);
    std::exit(0);  // Not _exit: offblas writes its report on the way out.
  }
  int status = 0;
  waitpid(child, &status, 0);
  Json result = answer.read_json();
  if (!result.is_discarded()) return result;
  return {{"error", WIFSIGNALED(status) ? "died of signal " + std::to_string(WTERMSIG(status))
                                        : "exited without a result"}};
}

// The worker is not a child of this process, so it is recognised by the environment variable
// BENCHMARK_PROCESS, which `isolated` sets to this process's id and the worker inherits.
std::string own_worker() {
  return find_in_proc("/proc", "offblas-worker",
                      "BENCHMARK_PROCESS=" + std::to_string(getpid()) + ";");
}

void warm_up(const std::function<double()>& call, bool is_lapack) {
  // In seconds. Once the calls have taken this long, offblas would have begun a start if it ever
  // will.
  const double longer_than_any_start = is_lapack ? 3 : 1;
  double spent = 0;
  for (int calls = 0; spent < longer_than_any_start && calls < 2000 && !is_starting(); ++calls)
    spent += call();
  while (is_starting()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

std::optional<std::string> failure_of(const Json& result) {
  for (const std::string kind : {"absent", "error"}) {
    if (result.contains(kind)) return kind + ": " + result[kind].get<std::string>();
  }
  return std::nullopt;
}

double median_of(const std::function<double()>& sample) {
  std::vector<double> samples;
  // Stops only at an odd count, so that the median is one of the samples.
  for (double spent = 0; samples.size() < 9 && (spent < 1 || samples.size() % 2 == 0);) {
    spent += samples.emplace_back(sample());
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

ScratchFile::ScratchFile()
    : path_(std::filesystem::temp_directory_path() / "offblas-bench-XXXXXX") {
  const Descriptor file(mkostemp(path_.data(), O_CLOEXEC));
  if (!file) throw std::runtime_error("cannot write " + path_ + ": " + error_text(errno));
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

Json ScratchFile::read_json() const {
  const std::string text = read_file(path_, /*limit=*/1 << 20).value_or("");
  return Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
}

}  // namespace offblas::bench
