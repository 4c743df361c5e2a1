#include "workload/accuracy.hpp"

#include <fmt/format.h>

#include "bench/measurements.hpp"
#include "bench/peers.hpp"
#include "system/machine.hpp"
#include "workload/operands.hpp"

namespace offblas::bench {
namespace {

constexpr std::array kContenders{"offblas", "portable", "OpenBLAS"};

struct Input {
  const char* suffix;  // Follows the case's text in the name of the row.
  std::array<Index, 3> sizes;
  int exponent_range;  // See spread_exponents.
};

// A square product, the same with elements of very different sizes, and one with very long sums.
constexpr std::array kInputs{Input{"", {1024, 1024, 1024}, 0},
                             Input{", exponents to 30", {1024, 1024, 1024}, 30},
                             Input{"", {64, 64, 131072}, 0}};

}  // namespace

Json measure_accuracy(const Settings& settings) {
  const auto session = open_session(start_worker(settings), settings, copy_thread_count(settings));
  Json results;
  for (const Precision precision : kPrecisions) {
    if (!session->state().info.supports(precision)) continue;
    for (const std::string contender : kContenders) {
      const bool is_host = contender == "OpenBLAS";
      if (!is_host) choose_kernel(*session, precision, /*portable_only=*/contender == "portable");
      for (const auto& [suffix, sizes, exponent_range] : kInputs) {
        const Case shape = make_case(precision, "gemm", sizes);
        Operands operands(shape);
        if (exponent_range > 0) spread_exponents(operands.problem(), exponent_range);
        is_host ? operands.call(load_openblas(), /*takes_batches=*/false)
                : session->solve(operands.problem());
        const RoundingError error = rounding_error(operands.problem());
        results[shape.text + suffix][contender] = {{"typical", error.typical},
                                                   {"largest", error.largest}};
      }
    }
  }
  return results;
}

void print_accuracy(const Json& accuracy) {
  fmt::print("\n{:<42}{:>16}\n", "Error in roundoffs, typical and largest",
             fmt::join(kContenders, ""));
  for (const auto& [name, errors] : accuracy.items()) {
    fmt::print("{:<42}", name);
    for (const Json& error : errors)
      fmt::print("{:>9.3f}{:>7.2f}", error["typical"].get<double>(),
                 error["largest"].get<double>());
    fmt::print("\n");
  }
}

}  // namespace offblas::bench
