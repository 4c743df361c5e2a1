#include "bench/measure.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <filesystem>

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
