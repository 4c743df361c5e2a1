// offblas-bench, the program behind `offblas bench`. It is separate from the `offblas` command
// because it links OpenCL, to time the link and CLBlast. A peer is a library that offblas is timed
// against.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "bench/measurements.hpp"
#include "system/text.hpp"

namespace offblas::bench {
namespace {

using Words = std::vector<std::string>;

// The command line. Each field is described by its option in `run`.
struct Options {
  Words cases;
  Words on_device;
  Words grid_cases;
  Words peers{"openblas", "nvblas", "cublas", "clblast"};
  std::vector<Index> nvblas_tiles{2048, 4096, 8192};
  bool grid = false, overhead = false, accuracy = false;
  double grid_gflop = 1200;
  bool as_json = false;

  bool wants(const char* peer) const { return std::ranges::count(peers, peer) != 0; }
};

// If the command line names nothing to measure, picks cases that suit the machine's device.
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

// Runs the measurements that the options ask for, and prints them as tables or as one JSON object.
class Benchmark {
 public:
  Benchmark(Options options, Settings settings)
      : options_(std::move(options)), settings_(std::move(settings)) {}

  // Returns false if any contender failed or gave a wrong result.
  bool run() {
    Settings for_device = settings_;
    // The grid forces calls onto the device, even onto a CPU device, so that device must be named.
    if (options_.grid) for_device.mode = Mode::device;
    results_["machine"] = measure_machine(for_device);
    if (!options_.as_json) print_machine(results_["machine"]);
    choose_default_cases(options_, results_["machine"]);
    for (const std::string& text : options_.on_device) {
      record("on_device", on_device(parse_case(text)), print_on_device);
    }
    for (const std::string& text : options_.cases) {
      record("whole_calls", whole_call(parse_case(text)), print_whole_call);
    }
    const auto accuracy = [&] { return measure_accuracy(settings_); };
    const auto grid = [&] { return measure_grid(options_.grid_cases, options_.grid_gflop * 1e9); };
    if (options_.overhead) record_section("overhead", isolated(measure_overhead), print_overhead);
    if (options_.accuracy) record_section("accuracy", isolated(accuracy), print_accuracy);
    if (options_.grid) record_section("grid", isolated(grid), print_grid);
    if (options_.as_json) fmt::print("{}\n", results_.dump(2));
    return all_right_;
  }

 private:
  // Appends one case's entry to a section of the results.
  void record(const char* section, const Json& entry, void (*print)(const Json&, bool is_first)) {
    if (!options_.as_json) print(entry, results_[section].empty());
    for (const Json& result : entry["contenders"]) all_right_ &= !result.contains("error");
    results_[section].push_back(entry);
  }

  // Stores a section of the results that succeeds or fails as a whole.
  void record_section(const char* section, const Json& result, void (*print)(const Json&)) {
    all_right_ &= !result.contains("error");
    results_[section] = result;
    if (options_.as_json) return;
    if (const auto failure = failure_of(result))
      return fmt::print("\n--{}: {}\n", section, *failure);
    print(result);
  }

  Json on_device(const Case& shape) {
    Json contenders{{"offblas", time_our_kernels(shape, settings_, /*portable_only=*/false)}};
    // If the best kernel uses matrix units, also show what the portable one achieves.
    if (contenders["offblas"].value("kernel", "").starts_with("matrix") &&
        settings_.fp64 != Fp64Mode::emulated) {
      contenders["portable"] = time_our_kernels(shape, settings_, /*portable_only=*/true);
    }
    if (options_.wants("cublas")) contenders["cuBLAS"] = time_cublas(shape);
    if (options_.wants("clblast")) contenders["CLBlast"] = time_clblast(shape, settings_);
    // The limit of whole calls uses cuBLAS's rate if there is one, and otherwise ours.
    for (const char* name : {"offblas", "cuBLAS"}) {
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
    // The limit is the time of the slowest stage, if all stages overlapped perfectly: the kernel,
    // either direction of the link, or the host's copies to and from pinned memory.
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
  PerPrecision<double> flops_rates_{};  // From --on-device; zero where none was timed.
  bool all_right_ = true;
};

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Times offblas beside its peers, and checks every result.", "offblas bench");
  app.add_option("cases", options.cases,
                 "Whole calls: ROUTINE:SIZE[:FLAGS][:row][:beta=X][:count=N]");
  // A list is one word with commas, so that the option does not swallow the cases that follow it.
  const auto add_list = [&](const char* name, auto& list, const char* help) {
    return app.add_option(name, list, help)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--on-device", options.on_device,
           "Products on device memory, as dgemm:8192. Each gives its precision a limit");
  add_list("--peers", options.peers, "The libraries to time beside offblas; by default all")
      ->check(CLI::IsMember({"openblas", "nvblas", "cublas", "clblast", "none"}));
  add_list("--nvblas-tiles", options.nvblas_tiles, "NVBLAS's tile sizes to try, ascending")
      ->check(CLI::Range(64, 65536));
  app.add_flag("--grid", options.grid, "Judge the automatic placement on a few hundred cases");
  add_list("--grid-cases", options.grid_cases, "Judge these cases instead")->needs("--grid");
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
  // Reject a bad case now, before minutes of measuring.
  for (const std::string& text : options.cases) parse_case(text);
  for (const std::string& text : options.grid_cases) {
    const Case shape = parse_case(text);
    if (shape.row_major || shape.count > 1)
      throw std::invalid_argument("--grid-cases takes single column-major calls, not " + text);
  }
  for (const std::string& text : options.on_device) {
    if (parse_case(text).family != "gemm" || std::ranges::count(text, ':') > 1) {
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
    // As in other commands, a mistake on the command line has status 2.
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
