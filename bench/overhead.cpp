#include "bench/overhead.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "bench/peers.hpp"
#include "host/fortran_call.hpp"
#include "system/machine.hpp"
#include "workload/operands.hpp"

namespace offblas::bench {
namespace {

using In = const void*;
using Pair = std::array<std::function<void()>, 2>;

// The best of many turns each. They are short, so that both sides find a quiet moment.
Json compare(const Pair& actions, int repeats) {
  std::array<Seconds, 2> best{INFINITY, INFINITY};
  for (std::size_t turn = 0; turn < 2000; ++turn) {
    const Seconds taken = seconds_of([&] {
      for (int i = 0; i < repeats; ++i) actions[turn % 2]();
    });
    best[turn % 2] = std::min(best[turn % 2], taken / repeats);
  }
  return {{"without", best[0]}, {"with", best[1]}};
}

// Other preloads stay, and stay first.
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

Json measure_overhead() {
  constexpr int kCalls = 500;
  const std::string path = locate_installation().library;
  const std::array libraries{load_openblas(), load_offblas(path)};
  Json results;
  for (const char* text : {"dgemm:4", "zgemm:4", "dsyrk:4", "dgemv:8"}) {
    Operands operands(parse_case(text));
    operands.refresh();
    results[text] = compare(
        {operands.prepared_call(libraries[0]), operands.prepared_call(libraries[1])}, kCalls);
    operands.check();
  }
  std::array<double, 16> values{};
  values.fill(1);
  const auto of_both = [&](const char* name, auto use) {
    const std::string label = name;
    results[label.ends_with('_') ? label.substr(0, label.size() - 1) + ":4" : label] =
        compare({[use, routine = dlsym(libraries[0], name)] { use(routine); },
                 [use, routine = dlsym(libraries[1], name)] { use(routine); }},
                kCalls);
  };
  const auto expect = [](bool is_right) {
    if (!is_right) throw std::runtime_error("WRONG RESULT");
  };
  of_both("cblas_ddot", [&](void* dot) {
    expect(reinterpret_cast<double (*)(int, In, int, In, int)>(dot)(16, &values, 1, &values, 1) ==
           16);
  });
  of_both("cblas_dasum", [&](void* sum) {
    expect(reinterpret_cast<double (*)(int, In, int)>(sum)(16, &values, 1) == 16);
  });
  // The identity is its own factor, so it can be used again and again.
  std::array<double, 16> identity{};
  for (std::size_t i = 0; i < identity.size(); i += 5) identity[i] = 1;
  const int order = 4;
  std::array<int, order> pivots{};
  int info = -1;
  of_both("dgetrf_", [&](void* getrf) {
    call_fortran(getrf, order, order, &identity, order, &pivots, &info);
    expect(info == 0 && pivots.back() == order);
  });
  of_both("dpotrf_", [&](void* potrf) {
    call_fortran(potrf, 'L', order, &identity, order, &info);
    expect(info == 0 && identity.back() == 1);
  });
  results["a process"] = compare({[] { run_true(""); }, [&] { run_true(path); }}, 1);
  return results;
}

}  // namespace

Json time_overhead() { return isolated(measure_overhead); }

void print_overhead(const Json& overhead) {
  if (overhead.front().is_string())
    return fmt::print("\nOverhead: {}\n", overhead.front().get<std::string>());
  fmt::print("\n{:<26}{:>12}{:>12}{:>12}\n", "Overhead, in ns", "without", "with", "added");
  for (const auto& [name, times] : overhead.items()) {
    const double without = times["without"].get<double>() * 1e9,
                 with = times["with"].get<double>() * 1e9;
    fmt::print("{:<26}{:>12.1f}{:>12.1f}{:>12.1f}\n", name, without, with, with - without);
  }
}

}  // namespace offblas::bench
