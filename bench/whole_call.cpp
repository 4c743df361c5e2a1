#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>

#include "bench/measurements.hpp"
#include "bench/peers.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"
#include "workload/operands.hpp"

namespace offblas::bench {
namespace {

// Times the first call and the median warm call. Every call gets new values, and is checked.
Json time_calls(Operands& operands, void* library, bool is_offblas) {
  std::optional<double> residual;
  const auto checked_call = [&] {
    operands.refresh();
    const double seconds =
        seconds_of([&] { operands.call(library, /*takes_batches=*/is_offblas); });
    residual = std::max(residual, operands.check());
    return seconds;
  };
  const double first = checked_call();
  // Once the worker runs, an infinite time tells `warm_up` that no more calls are needed.
  if (is_offblas)
    warm_up([&] { return own_worker().empty() ? checked_call() : INFINITY; },
            operands.shape().is_lapack());
  Json times{{"first_seconds", first}, {"warm_seconds", median_of(checked_call)}};
  if (residual) times["residual"] = *residual;
  return times;
}

// A memory figure from a /proc/PID folder: VmRSS is the resident size, and VmHWM its peak.
double status_mib(const std::string& process, const std::string& field) {
  const std::string status = read_file(process + "/status", /*limit=*/1 << 16).value_or("");
  const std::size_t at = status.find(field + ":");
  return at == std::string::npos ? 0 : std::stod(status.substr(at + field.size() + 1)) / 1024;
}

Json time_nvblas_with(const Case& shape, Index tile) {
  const ScratchFile configuration;
  Json result = isolated([&] {
    // NVBLAS needs the path of a host BLAS for the calls that it does not offload.
    link_map* openblas = nullptr;
    dlinfo(load_openblas(), RTLD_DI_LINKMAP, &openblas);
    const Descriptor file(open(configuration.path().c_str(), O_WRONLY));
    write_whole(file.get(), fmt::format("NVBLAS_LOGFILE /dev/null\nNVBLAS_CPU_BLAS_LIB {}\n"
                                        "NVBLAS_GPU_LIST 0\nNVBLAS_AUTOPIN_MEM_ENABLED\n"
                                        "NVBLAS_TILE_DIM {}\n",
                                        openblas->l_name, tile));
    setenv("NVBLAS_CONFIG_FILE", configuration.path().c_str(), /*overwrite=*/1);
    load_peer({"libcuda.so.1"});  // Without CUDA, NVBLAS would silently run OpenBLAS.
    // NVBLAS prints its configuration on standard error, even with its log turned off.
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    void* nvblas = load_peer({"libnvblas.so", "libnvblas.so.13", "libnvblas.so.12"});
    Operands operands(shape);
    return time_calls(operands, nvblas, /*is_offblas=*/false);
  });
  if (result.contains("warm_seconds")) result["tile"] = tile;
  return result;
}

}  // namespace

Json time_offblas(const Case& shape) {
  const ScratchFile report;
  Json result = isolated([&] {
    setenv("OFFBLAS_REPORT", report.path().c_str(), /*overwrite=*/1);
    Operands operands(shape);
    const double before = status_mib("/proc/self", "VmRSS");
    void* library = load_offblas(locate_installation().library);
    Json times = time_calls(operands, library, /*is_offblas=*/true);
    times["extra_host_mib"] =
        status_mib("/proc/self", "VmHWM") - before + status_mib(own_worker(), "VmHWM");
    return times;
  });
  if (const Json line = report.read_json(); !line.is_discarded()) {
    for (const char* key : {"device_calls", "host_calls"})
      result[key] = line["routines"].front()[key];
    result["faults"] = line["faults"];
  }
  return result;
}

Json time_openblas(const Case& shape) {
  return isolated([&] {
    Operands operands(shape);
    return time_calls(operands, load_openblas(), /*is_offblas=*/false);
  });
}

Json time_nvblas(const Case& shape, const std::vector<Index>& tile_sizes) {
  Json best;
  for (const Index tile : tile_sizes) {
    Json result = time_nvblas_with(shape, tile);
    if (!result.contains("warm_seconds")) return result;
    if (best.is_null() || result["warm_seconds"] < best["warm_seconds"]) best = result;
    if (tile >= std::ranges::max(shape.sizes)) break;  // One tile already holds each matrix.
  }
  return best;
}

}  // namespace offblas::bench
