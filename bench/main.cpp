// offblas-bench, which `offblas bench` runs. It stands apart because its peers need OpenCL.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "bench/accuracy.hpp"
#include "bench/grid.hpp"
#include "bench/on_device.hpp"
#include "bench/overhead.hpp"
#include "bench/tables.hpp"
#include "bench/whole_call.hpp"
#include "system/text.hpp"

namespace offblas::bench {
namespace {

using Words = std::vector<std::string>;

struct Options {
  Words cases;
  Words on_device;
  Words grid_cases;
  Words peers{"openblas", "nvblas", "cublas", "clblast"};
  std::vector<Index> nvblas_tiles{2048, 4096, 8192};
  bool grid = false, overhead = false, accuracy = false;
  double grid_gflop = 1200;
  bool as_json = false;

  bool wants(const char* peer) const { return std::count(peers.begin(), peers.end(), peer) != 0; }
};

void choose_default_cases(Options& options, const Json& machine) {
  if (!options.cases.empty() || !options.on_device.empty() || options.grid || options.overhead ||
      options.accuracy)
    return;
  if (machine.value("type", "") == "gpu") {
    options.cases = {"dgemm:1024", "dgemm:2048", "dgemm:4096", "dgemm:8192",
                     "sgemm:8192", "cgemm:4096", "zgemm:4096"};
    options.on_device = {"sgemm:8192", "dgemm:8192", "cgemm:4096", "zgemm:4096"};
  } else {
    options.cases = {"sgemm:1024", "dgemm:1024"};
    if (machine.contains("device")) options.on_device = options.cases;
  }
}

Json entry_for(const Case& shape, const Json& contenders) {
  return {{"case", shape.text}, {"flops", shape.flops()}, {"contenders", contenders}};
}

class Benchmark {
 public:
  Benchmark(Options options, Settings settings)
      : options_(std::move(options)), settings_(std::move(settings)) {}

  // Whether every result was right.
  bool run() {
    Settings for_device = settings_;
    if (options_.grid) for_device.mode = Mode::device;  // One of its sides takes even a CPU device.
    results_["machine"] = measure_machine(for_device);
    if (!options_.as_json) print_machine(results_["machine"]);
    choose_default_cases(options_, results_["machine"]);
    for (const std::string& text : options_.on_device) {
      record("on_device", on_device(parse_case(text)), print_on_device);
    }
    for (const std::string& text : options_.cases) {
      record("whole_calls", whole_call(parse_case(text)), print_whole_call);
    }
    if (options_.overhead) record_whole("overhead", time_overhead(), print_overhead);
    if (options_.accuracy) record_whole("accuracy", measure_accuracy(settings_), print_accuracy);
    if (options_.grid)
      record_whole("grid", time_grid(options_.grid_cases, options_.grid_gflop * 1e9), print_grid);
    if (options_.as_json) fmt::print("{}\n", results_.dump(2));
    return all_right_;
  }

 private:
  void record(const char* section, const Json& entry, void (*print)(const Json&, bool)) {
    if (!options_.as_json) print(entry, results_[section].empty());
    for (const Json& result : entry["contenders"]) all_right_ &= !result.contains("error");
    results_[section].push_back(entry);
  }

  void record_whole(const char* section, const Json& result, void (*print)(const Json&)) {
    if (!options_.as_json) print(result);
    all_right_ &= !result.contains("error");
    results_[section] = result;
  }

  Json on_device(const Case& shape) {
    Json contenders{{"offblas", time_our_kernels(shape, settings_, false)}};
    if (contenders["offblas"].value("kernel", "").starts_with("matrix") &&
        settings_.fp64 != Fp64Mode::emulated) {
      contenders["portable"] = time_our_kernels(shape, settings_, true);
    }
    if (options_.wants("cublas")) contenders["cuBLAS"] = time_cublas(shape);
    if (options_.wants("clblast")) contenders["CLBlast"] = time_clblast(shape, settings_);
    for (const char* name : {"offblas", "cuBLAS"}) {  // cuBLAS's rate, or else ours.
      if (contenders.contains(name) && contenders[name].contains("seconds")) {
        flops_rates_[index_of(shape.precision)] =
            shape.flops() / contenders[name]["seconds"].get<double>();
      }
    }
    return entry_for(shape, contenders);
  }

  Json whole_call(const Case& shape) {
    Json contenders{{"offblas", time_offblas(shape)}};
    if (options_.wants("openblas")) contenders["OpenBLAS"] = time_openblas(shape);
    if (options_.wants("nvblas") && !shape.is_lapack())
      contenders["NVBLAS"] = time_nvblas(shape, options_.nvblas_tiles);
    const Json& machine = results_["machine"];
    if (const double rate = flops_rates_[index_of(shape.precision)];
        rate > 0 && machine.contains("up")) {
      const double up = shape.upload_bytes();
      const double down = shape.download_bytes();
      contenders["limit"]["warm_seconds"] = std::max(
          {shape.flops() / rate, up / machine["up"].get<double>(),
           down / machine["down"].get<double>(), (up + down) / machine["memcpy"].get<double>()});
    }
    return entry_for(shape, contenders);
  }

  Options options_;
  Settings settings_;
  Json results_{{"machine", nullptr}, {"on_device", Json::array()}, {"whole_calls", Json::array()}};
  PerPrecision<double> flops_rates_{};
  bool all_right_ = true;
};

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Times offblas beside its peers, and checks every result.", "offblas bench");
  app.add_option("cases", options.cases,
                 "Whole calls: ROUTINE:SIZE[:FLAGS][:row][:beta=X][:count=N]");
  app.add_option("--on-device", options.on_device,
                 "Products on device memory, as dgemm:8192. Each gives its precision a limit")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--peers", options.peers, "Those to time; by default all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"openblas", "nvblas", "cublas", "clblast", "none"}));
  app.add_option("--nvblas-tiles", options.nvblas_tiles, "NVBLAS's tile sizes to try, ascending")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(64, 65536));
  app.add_flag("--grid", options.grid, "Judge the automatic placement on some hundred cases");
  app.add_option("--grid-cases", options.grid_cases, "Judge these instead")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs("--grid");
  app.add_option("--grid-gflop", options.grid_gflop, "Leave out the grid's larger cases")
      ->check(CLI::PositiveNumber);
  app.add_flag("--overhead", options.overhead, "Time forwarded calls, and starting a process");
  app.add_flag("--accuracy", options.accuracy, "Measure rounding errors beside OpenBLAS's");
  app.add_flag("--json", options.as_json, "Print JSON");
  app.footer("Example: offblas bench dgemm:8192 sgemm:4096x512x4096:TN --on-device dgemm:8192");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  for (const std::string& text : options.cases) parse_case(text);
  for (const std::string& text : options.grid_cases) {
    const Case shape = parse_case(text);
    if (shape.row_major || shape.count > 1)
      throw std::invalid_argument("--grid-cases takes single column-major calls, not " + text);
  }
  for (const std::string& text : options.on_device) {
    if (parse_case(text).family != "gemm" || std::count(text.begin(), text.end(), ':') > 1) {
      throw std::invalid_argument("--on-device takes plain products such as dgemm:8192, not " +
                                  text);
    }
  }
  return Benchmark(options, settings_from_environment()).run() ? 0 : 1;
}

}  // namespace
}  // namespace offblas::bench

int main(int argc, char** argv) {
  try {
    return offblas::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "offblas bench: %s\n", offblas::printable(error.what()).c_str());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
