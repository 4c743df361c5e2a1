#include <fmt/format.h>

#include <filesystem>

#include "bench/measurements.hpp"
#include "bench/peers.hpp"
#include "system/machine.hpp"
#include "workload/operands.hpp"

namespace offblas::bench {
namespace {

// A case is placed well if it takes at most this factor longer than on the better backend.
constexpr double kTolerated = 1.1;
// An allowance for the cost of forwarding, which by itself is over 10% of the tiniest calls.
constexpr Seconds kForwarding = 20e-9;
// Only calls longer than this are counted as slower than OpenBLAS.
constexpr Seconds kShortestJudged = 100e-6;

using Sizes = std::array<Index, 3>;

// The square, thin and deep sizes of one family. They avoid the sizes that the calibration and the
// tuner measure, so that the grid tests the cost model between its data points.
std::vector<Sizes> sizes_for(const std::string& family, std::size_t family_index) {
  constexpr std::array<Index, 4> kTinyOrders{1, 3, 7, 20};  // Each family gets one of them.
  const Index tiny = kTinyOrders[family_index % kTinyOrders.size()];
  std::vector<Sizes> all{{tiny, tiny, tiny}};
  for (const Index n : {100, 330, 600, 1100, 2300}) all.push_back({n, n, n});
  const auto add = [&](std::initializer_list<Sizes> more) { all.insert(all.end(), more); };
  if (family == "gemm")
    add({{8192, 8192, 8192}, {4500, 4500, 4500}, {8192, 30, 3000}, {900, 7000, 200}});
  if (family == "gemm" || family.ends_with('k')) {
    add({{2500, 2500, 70}, {3300, 3300, 400}, {150, 150, 8192}, {700, 700, 5000}});
  } else {
    add({{2500, 70, 0}, {3300, 400, 0}, {150, 8192, 0}, {700, 5000, 0}});
  }
  return all;
}

std::vector<Case> grid_cases(Precision precision) {
  std::vector<Case> cases;
  std::size_t family_index = 0;
  for (const std::string family :
       {"gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm", "gemv"}) {
    if (family.starts_with("he") && !is_complex(precision)) continue;
    for (const Sizes& sizes : sizes_for(family, family_index++))
      cases.push_back(make_case(precision, family, sizes));
  }
  return cases;
}

// The median time of a call in one library, from fewer samples the longer the call takes. If it
// `checks`, the first call's result is checked.
Seconds warm_time(Operands& operands, void* library, bool checks) {
  const auto call = operands.prepared_call(library);
  const bool is_in_place = operands.shape().overwrites_its_input();
  checks ? operands.refresh() : operands.refresh_result();
  const Seconds first = seconds_of(call);
  if (checks) operands.check();
  if (first > 0.1) return first;
  // A sample repeats a tiny call for about 20 µs, to swamp the cost of reading the clock. A call in
  // place is not repeated, since its matrix would drift towards overflow or subnormal numbers.
  const int repeats = is_in_place || first > 1e-3
                          ? 1
                          : std::clamp(static_cast<int>(20e-6 / seconds_of(call)), 1, 200);
  std::vector<Seconds> samples(first > 0.005 ? 3 : 9);
  for (Seconds& sample : samples) {
    if (is_in_place) operands.refresh_result();
    sample = seconds_of([&] {
      for (int i = 0; i < repeats; ++i) call();
    });
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2] / repeats;
}

// The best time of one case on each contender. It stays infinite for one that was not timed.
struct Times {
  Seconds automatic = INFINITY, host = INFINITY, device = INFINITY;

  bool is_near_best(Seconds allowance) const {
    return automatic <= kTolerated * std::min(host, device) + allowance;
  }
  bool is_slower_than_host() const {
    return host > kShortestJudged && automatic > kTolerated * host;
  }
};

// Times a case in three libraries, passing over a null one. A miss, where the automatic placement
// is not near the best, may be the machine's noise, so the case is then timed again: 6 times in
// all, and up to 24 while half a second lasts. A contender that is far behind is not timed again.
Times time_contenders(Operands& operands, const std::array<void*, 3>& device_automatic_host) {
  Times times;
  const std::array best{&times.device, &times.automatic, &times.host};
  const Seconds end = now() + 0.5;
  const auto goes_on = [&](int attempt) {
    return !times.is_near_best(kForwarding) && (attempt < 6 || (attempt < 24 && now() < end));
  };
  // A library's threads keep spinning after a call, and slow down whichever library runs next. So
  // each attempt begins with the contender that ended the last one, and the order reverses after
  // every three attempts. That way every contender follows every other equally often.
  std::size_t contender = 0;
  for (int attempt = 0; attempt == 0 || goes_on(attempt); ++attempt) {
    for (std::size_t turn = 0; turn < best.size(); ++turn) {
      if (turn > 0) contender = (contender + (attempt % 6 < 3 ? 1 : 2)) % best.size();
      if (device_automatic_host[contender] == nullptr) continue;
      if (attempt > 0 && *best[contender] > 1.5 * times.automatic) continue;
      *best[contender] =
          std::min(*best[contender],
                   warm_time(operands, device_automatic_host[contender], /*checks=*/attempt == 0));
    }
  }
  return times;
}

// Loads a second copy of offblas, which runs every call on the device. dlopen loads a file only
// once, so this is the stand-in libblas.so.3. A copy reads the environment at its first call, so
// OFFBLAS_MODE is changed for just that call.
void* load_forced_copy() {
  void* library = load_offblas(
      std::filesystem::path(locate_installation().worker).replace_filename("libblas.so.3"));
  const char* before = std::getenv("OFFBLAS_MODE");
  const std::string mode = before != nullptr ? before : "";
  setenv("OFFBLAS_MODE", "device", /*overwrite=*/1);
  Operands first(parse_case("sgemm:2"));
  first.call(library, /*takes_batches=*/false);
  setenv("OFFBLAS_MODE", mode.c_str(), /*overwrite=*/1);
  return library;
}

// Makes large calls until the automatic copy has started the device, so that the grid judges its
// placement and not its start.
void move_to_device(void* automatic, Precision precision, const std::string& family) {
  Operands large(make_case(precision, family, {1500, 1500, 1500}));
  warm_up(
      [&] {
        large.refresh_result();
        return seconds_of([&] { large.call(automatic, /*takes_batches=*/false); });
      },
      large.shape().is_lapack());
}

}  // namespace

Json measure_grid(const std::vector<std::string>& chosen, double max_flops) {
  void* host = load_openblas();
  void* device = load_forced_copy();
  void* automatic = load_offblas(locate_installation().library);
  Json grid{{"cases", Json::array()}};
  int near_best = 0, near_best_with_allowance = 0, slower_than_host = 0;
  for (const Precision precision : kPrecisions) {
    std::vector<Case> cases = chosen.empty() ? grid_cases(precision) : std::vector<Case>();
    for (const std::string& text : chosen) {
      if (text[0] == letter_of(precision)) cases.push_back(parse_case(text));
    }
    if (cases.empty()) continue;
    move_to_device(automatic, precision, "gemm");
    if (std::ranges::any_of(cases, &Case::is_lapack)) move_to_device(automatic, precision, "getrf");
    Operands small(make_case(precision, "gemm", {2, 2, 2}));
    warm_time(small, device, /*checks=*/true);  // Makes the forced copy build its kernels.
    for (const Case& shape : cases) {
      if (shape.flops() > max_flops) continue;
      Operands operands(shape);
      // The library that always uses the device is the BLAS-only build, which has no LAPACK.
      const Times times =
          time_contenders(operands, {shape.is_lapack() ? nullptr : device, automatic, host});
      fmt::print(stderr, "{:<26} automatic {:11.5f}, OpenBLAS {:11.5f}, device {:11.5f} ms\n",
                 shape.text, 1e3 * times.automatic, 1e3 * times.host, 1e3 * times.device);
      near_best += times.is_near_best(/*allowance=*/0) ? 1 : 0;
      near_best_with_allowance += times.is_near_best(kForwarding) ? 1 : 0;
      slower_than_host += times.is_slower_than_host() ? 1 : 0;
      grid["cases"].push_back({{"case", shape.text},
                               {"automatic", times.automatic},
                               {"host", times.host},
                               {"device", times.device},
                               {"missed", !times.is_near_best(kForwarding)}});
    }
  }
  grid.update({{"within_10_percent", near_best},
               {"within_10_percent_and_20_ns", near_best_with_allowance},
               {"slower_than_host", slower_than_host}});
  return grid;
}

void print_grid(const Json& grid) {
  fmt::print("\n{:<26}{:>12}{:>12}{:>12}\n", "Grid: misses, in ms", "automatic", "OpenBLAS",
             "device");
  for (const Json& entry : grid["cases"]) {
    // JSON has no infinity, so the time of a contender that was not timed has become null.
    const auto ms = [&](const char* key) {
      return entry[key].is_null() ? NAN : entry[key].get<double>() * 1e3;
    };
    if (entry["missed"])
      fmt::print("{:<26}{:>12.5f}{:>12.5f}{:>12.5f}\n", entry["case"].get<std::string>(),
                 ms("automatic"), ms("host"), ms("device"));
  }
  fmt::print(
      "Of {} cases, {} are within 10% of the better side, and {} within 10% and 20 ns.\n{} over "
      "100 µs are more than 10% slower than OpenBLAS.\n",
      grid["cases"].size(), grid["within_10_percent"].dump(),
      grid["within_10_percent_and_20_ns"].dump(), grid["slower_than_host"].dump());
}

}  // namespace offblas::bench
