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
    setenv("BENCHMARK_PROCESS", (std::to_string(getpid()) + ";").c_str(), 1);
    setenv("OFFBLAS_WORKER", "private",
           1);                           // Its memory is counted, and must be this call's alone.
    dup2(STDERR_FILENO, STDOUT_FILENO);  // Some peers print.
    const std::string text =
        outcome_of(measurement).dump(-1, ' ', false, Json::error_handler_t::replace);
    write_whole(open(answer.path().c_str(), O_WRONLY), text);
    std::exit(0);  // Not _exit: offblas writes its report on the way out.
  }
  int status = 0;
  waitpid(child, &status, 0);
  Json result = Json::parse(read_file(answer.path(), 1 << 20).value_or(""), nullptr, false);
  if (!result.is_discarded()) return result;
  return {{"error", WIFSIGNALED(status) ? "died of signal " + std::to_string(WTERMSIG(status))
                                        : "exited without a result"}};
}

double median_of(const std::function<double()>& sample) {
  std::vector<double> samples;
  for (double spent = 0; samples.size() < 9 && (spent < 1 || samples.size() % 2 == 0);) {
    spent += samples.emplace_back(sample());
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

ScratchFile::ScratchFile(const std::string& content)
    : path_(std::filesystem::temp_directory_path() / "offblas-bench-XXXXXX") {
  const Descriptor file(mkostemp(path_.data(), O_CLOEXEC));
  if (!file || !write_whole(file.get(), content)) {
    throw std::runtime_error("cannot write " + path_ + ": " + error_text(errno));
  }
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

}  // namespace offblas::bench
