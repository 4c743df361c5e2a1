#include "tuner/shapes.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "heuristics/blocking.hpp"
#include "system/report_file.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

using Sizes = std::array<Index, 3>;

constexpr std::size_t kMaxShapes = 3;  // How many shapes of a report each precision is tuned for.

// A report with more distinct shapes than this in one precision is refused.
constexpr std::size_t kMaxShapesInReport = 500'000;

// A product that is timed is scaled down until its predicted time and its operands are within
// these.
constexpr Seconds kTimedSeconds = 0.02;
constexpr Index kMaxOperandBytes = Index{768} << 20;

// The number of multiply-adds in a product, m * n * k.
double terms_of(const Sizes& sizes) {
  return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]) *
         static_cast<double>(sizes[2]);
}

// Adds the work of each shape in one line of a report file to `work`. Shapes with a size of 1 are
// skipped, since vector routines never gain from a device.
void add_report_line(const nlohmann::json& line, PerPrecision<std::map<Sizes, double>>& work) {
  for (const auto& [routine, tally] : line.at("routines").items()) {
    const std::optional<Precision> precision = precision_of(routine[0]);
    for (const auto& shape : tally.value("shapes", nlohmann::json::array())) {
      Sizes sizes{shape.at("m").get<Index>(), shape.at("n").get<Index>(),
                  shape.at("k").get<Index>()};
      const double calls = shape.at("calls");
      if (!precision || !(calls > 0) || std::min({sizes[0], sizes[1], sizes[2]}) <= 1) continue;
      const double weight = terms_of(sizes) * calls * (is_complex(*precision) ? 4 : 1);
      // A factorisation or solver (getrf, gesv and the like) works in products whose k is at most
      // its block width, so tune for those.
      if (routine.ends_with("rf") || routine.ends_with("sv"))
        sizes[2] = std::min(sizes[2], kUsualBlockColumns);
      work[index_of(*precision)][sizes] += weight;
      if (work[index_of(*precision)].size() > kMaxShapesInReport)
        throw std::length_error("there are more than 500,000 shapes");
    }
  }
}

}  // namespace

WeightedShape parse_shape(const std::string& text) try {
  if (text.find(':') != std::string::npos) throw std::invalid_argument("");
  return {parse_case("dgemm:" + folded(text)).sizes};
} catch (const std::invalid_argument&) {
  throw std::invalid_argument("cannot read the shape \"" + text +
                              "\": expected MxNxK, as in 4096x4096x256");
}

PerPrecision<Shapes> shapes_in_report(const std::string& path, const Log& log) {
  PerPrecision<std::map<Sizes, double>> work;
  for_each_report_line(path, log, [&](std::string_view line) {
    add_report_line(nlohmann::json::parse(line), work);
  });
  PerPrecision<Shapes> all;
  for (std::size_t precision = 0; precision < all.size(); ++precision) {
    Shapes& shapes = all[precision];
    for (const auto& [sizes, weight] : work[precision]) shapes.push_back({sizes, weight});
    std::ranges::sort(shapes, std::greater(), &WeightedShape::weight);
    shapes.resize(std::min(shapes.size(), kMaxShapes));
  }
  if (std::ranges::all_of(all, [](const Shapes& shapes) { return shapes.empty(); })) {
    throw std::runtime_error(
        "the report " + path +
        " has no level 3 calls; make one with OFFBLAS_REPORT=FILE offblas run -- PROGRAM");
  }
  return all;
}

std::vector<WeightedCase> timing_cases(const Shapes& shapes, Precision precision, double flops_rate,
                                       const DeviceLimits& limits) {
  // Leave device memory for the packed copies of A and B, which may be four times as large as the
  // originals.
  const auto most_bytes = static_cast<double>(
      std::min({kMaxOperandBytes, limits.total / 5, limits.largest_allocation / 2}));
  std::vector<WeightedCase> cases;
  for (auto [sizes, weight] : shapes.empty() ? Shapes{{{8192, 8192, 8192}}} : shapes) {
    for (Index& size : sizes) size = std::min<Index>(size, 1 << 17);
    for (;;) {
      const Case product = make_case(precision, "gemm", sizes);
      Index& largest = *std::max_element(sizes.begin(), sizes.end());
      if (largest <= 128 || (product.flops() <= flops_rate * kTimedSeconds &&
                             operand_bytes(product.outline()) <= most_bytes)) {
        cases.push_back({product, weight});
        break;
      }
      largest = round_up(largest / 2, 64);
    }
  }
  return cases;
}

}  // namespace offblas
