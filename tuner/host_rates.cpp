#include "tuner/host_rates.hpp"

#include <dlfcn.h>

#include "heuristics/cost_model.hpp"
#include "host/binding/finder.hpp"
#include "offload/transport/stream_copy.hpp"
#include "tuning_db/fields.hpp"
#include "workload/operands.hpp"
#include "workload/parallel.hpp"

namespace offblas {
namespace {

// The host is measured on calls of about this length, because for those the choice between host and
// device is closest.
constexpr Seconds kTypicalSeconds = 0.008;

// The fastest of several timings of one call on the host BLAS. Throws if the result is wrong.
Seconds time_of(const Case& shape, const DefaultHost& host, const Budget& budget) {
  budget.check();
  Operands operands(shape);
  const auto call = [&] { operands.call(host.library, /*takes_batches=*/false); };
  Seconds best = INFINITY;
  if (shape.overwrites_its_input()) {
    // Give each run fresh input. An in-place routine repeated on its own result would drift towards
    // overflow or subnormal numbers.
    for (int run = 0; run < 8; ++run) {
      operands.refresh_result();
      best = std::min(best, seconds_of(call));
    }
    operands.refresh();
    call();
  } else {
    best = fastest_within(0.12, call);
  }
  operands.check();
  return best;
}

// The host's flops per second in a square GEMM, which is enlarged until it is long enough to time.
double gemm_rate(Precision precision, const DefaultHost& host, const Budget& budget) {
  for (Index n = 192;;) {
    const Case shape = make_case(precision, "gemm", {n, n, n});
    const Seconds seconds = time_of(shape, host, budget);
    if (seconds > 3 * kTypicalSeconds || n == 4096) return shape.flops() / seconds;
    const double growth = std::cbrt(4 * kTypicalSeconds / seconds);
    n = std::min<Index>(4096, round_up(static_cast<Index>(static_cast<double>(n) * growth), 64));
  }
}

}  // namespace

DefaultHost default_host(const Settings& settings) {
  const Resolution resolution = resolve("dgemm_", nullptr, settings);
  // The library that was found has failed offblas's test call, so there is none to measure.
  if (resolution.blas == nullptr) return {nullptr, "other", 1};
  Dl_info object{};
  const bool is_found = resolution.routine != nullptr && dladdr(resolution.routine, &object) != 0;
  return {is_found ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr,
          resolution.blas->kind.name, resolution.blas->kind.threads(usable_cores())};
}

void measure_host_blas(const DefaultHost& host, const Budget& budget, HostSpeed& speed) {
  constexpr Precision kUsual = Precision::f64;
  speed = {host.name, host.threads};
  for (const Precision precision : kPrecisions)
    speed.flops_rate[index_of(precision)] = gemm_rate(precision, host, budget);
  const double rate = speed.flops_rate[index_of(kUsual)];
  const Case vector = make_case(kUsual, "gemv", {5000, 5000, 1});
  speed.bytes_rate = operand_bytes(vector.outline()) / time_of(vector, host, budget);
  const Case small = make_case(kUsual, "gemm", {160, 160, 160});
  speed.call_seconds = std::max(1e-6, time_of(small, host, budget) - small.flops() / rate);
  if (was_measured_while_busy(speed)) {
    throw std::runtime_error(
        "other programs are using the CPU, so the host's times are not stored; "
        "tune again when the machine is idle");
  }
  speed.is_measured = true;

  const Index n =
      std::clamp<Index>(static_cast<Index>(std::cbrt(rate * kTypicalSeconds / 2)), 96, 1500);
  // Records how many times longer a call takes than the GEMM and memory rates predict, once for
  // each family of routines and each aspect (square, small k, large k, or narrow).
  const auto measure_slowdown = [&](const Case& shape) {
    const Work work = shape.task()->work().front();
    double& slowdown = speed.slowdown[index_of(work.family)][index_of(work.aspect())];
    if (slowdown > 0) return;
    const HostTime parts = host_time({&work, 1}, speed);
    slowdown = std::max(0.5, (time_of(shape, host, budget) - speed.call_seconds) /
                                 std::hypot(parts.computing, parts.memory));
  };
  using Sizes = std::array<Index, 3>;
  for (const Sizes& sizes : {Sizes{n, n, n}, Sizes{3 * n, 3 * n, n / 9}, Sizes{n / 3, n / 3, 9 * n},
                             Sizes{3 * n, n / 9, 3 * n}, Sizes{n / 3, 9 * n, n / 3}}) {
    for (const std::string family : {"gemm", "symm", "syrk", "syr2k", "trmm", "trsm"}) {
      // Only gemm has three free sizes. syrk and syr2k need m = n, and the others m = k.
      if (family == "gemm" || sizes[0] == sizes[family.ends_with('k') ? 1 : 2])
        measure_slowdown(make_case(kUsual, family, sizes));
    }
  }
  if (dlsym(host.library, "dgetrf_") == nullptr) return;
  for (const char* family : {"getrf", "potrf", "geqrf"})
    measure_slowdown(make_case(kUsual, family, {n, n, n}));
  // The reductions sytrd and gebrd are much slower than the factorisations, so the choice between
  // host and device is closest at a smaller order.
  for (const char* family : {"sytrd", "gebrd"})
    measure_slowdown(make_case(kUsual, family, {n / 2, n / 2, n / 2}));
}

nlohmann::json measure_copying() {
  constexpr Index kBytes = Index{128} << 20;
  const std::vector<std::byte> from(kBytes, std::byte{1});
  std::vector<std::byte> to(kBytes);
  const auto copy = [&](Range part) {
    StreamCopy().add(&to[part.begin], &from[part.begin], part.size());
  };
  const auto rate = [](const auto& action) {
    return rounded(kBytes / fastest_of(4, action) / 1e9);
  };
  return {{"lane_gb_per_s", rate([&] {
             copy({0, kBytes});
           })},
          {"memory_gb_per_s", rate([&] { in_parallel(kBytes, 1, copy); })}};
}

}  // namespace offblas
