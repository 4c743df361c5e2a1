#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "bench/measurements.hpp"
#include "bench/peers.hpp"
#include "host/fortran_call.hpp"
#include "system/machine.hpp"
#include "workload/operands.hpp"

namespace offblas::bench {
namespace {

// Times one action without and with offblas, in turn, and keeps the best time of each. Many short
// turns give both sides a chance to run undisturbed.
Json compare(const std::array<std::function<void()>, 2>& without_and_with, int repeats) {
  constexpr int kTurns = 1000;
  std::array<Seconds, 2> best{INFINITY, INFINITY};
  for (int turn = 0; turn < kTurns; ++turn) {
    for (const std::size_t side : {0, 1}) {
      const Seconds taken = seconds_of([&] {
        for (int i = 0; i < repeats; ++i) without_and_with[side]();
      });
      best[side] = std::min(best[side], taken / repeats);
    }
  }
  return {{"without", best[0]}, {"with", best[1]}};
}

void expect_right(bool is_right) {
  if (!is_right) throw std::runtime_error("WRONG RESULT");
}

// Runs the program `true` with a library preloaded. Any preload that this process has comes first,
// as a sanitizer's runtime must.
void run_true(const std::string& preload) {
  const char* others = std::getenv("LD_PRELOAD");
  std::string variable = fmt::format("LD_PRELOAD={} {}", others != nullptr ? others : "", preload);
  std::string name = "true";
  const std::array<char*, 2> arguments{name.data(), nullptr}, environment{variable.data(), nullptr};
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, "true", nullptr, nullptr, arguments.data(), environment.data()) == 0)
    waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error("cannot run `true`");
}

}  // namespace

Json measure_overhead() {
  constexpr int kCallsPerTurn = 500;
  const std::string path = locate_installation().library;
  void* openblas = load_openblas();
  void* ours = load_offblas(path);
  Json results;
  for (const char* text : {"dgemm:4", "zgemm:4", "dsyrk:4", "dgemv:8"}) {
    Operands operands(parse_case(text));
    results[text] =
        compare({operands.prepared_call(openblas), operands.prepared_call(ours)}, kCallsPerTurn);
    operands.check();
  }

  // `call` gets the address of the function `name`, in one library or the other.
  const auto compare_function = [&](const char* name, auto call) {
    return compare({std::bind_front(call, find_function(openblas, name)),
                    std::bind_front(call, find_function(ours, name))},
                   kCallsPerTurn);
  };
  constexpr int kLength = 16;
  const std::vector<double> ones(kLength, 1);
  results["cblas_ddot"] = compare_function("cblas_ddot", [&](void* function) {
    using Dot = double (*)(int, const double*, int, const double*, int);
    expect_right(reinterpret_cast<Dot>(function)(kLength, ones.data(), 1, ones.data(), 1) ==
                 kLength);
  });
  results["cblas_dasum"] = compare_function("cblas_dasum", [&](void* function) {
    using Sum = double (*)(int, const double*, int);
    expect_right(reinterpret_cast<Sum>(function)(kLength, ones.data(), 1) == kLength);
  });

  // The identity is its own LU and Cholesky factor, so it needs no refilling between calls.
  std::array<double, 16> identity{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  const int order = 4;
  std::array<int, order> pivots{};
  int info = -1;
  results["dgetrf:4"] = compare_function("dgetrf_", [&](void* getrf) {
    call_fortran(getrf, order, order, &identity, order, &pivots, &info);
    expect_right(info == 0 && pivots.back() == order);
  });
  results["dpotrf:4"] = compare_function("dpotrf_", [&](void* potrf) {
    call_fortran(potrf, 'L', order, &identity, order, &info);
    expect_right(info == 0 && identity.back() == 1);
  });
  results["a process"] = compare({[] { run_true(""); }, [&] { run_true(path); }}, /*repeats=*/1);
  return results;
}

void print_overhead(const Json& overhead) {
  fmt::print("\n{:<26}{:>12}{:>12}{:>12}\n", "Overhead, in ns", "without", "with", "added");
  for (const auto& [name, times] : overhead.items()) {
    const double without = times["without"].get<double>() * 1e9,
                 with = times["with"].get<double>() * 1e9;
    fmt::print("{:<26}{:>12.1f}{:>12.1f}{:>12.1f}\n", name, without, with, with - without);
  }
}

}  // namespace offblas::bench
