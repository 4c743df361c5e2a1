#include "bench/plot.hpp"

#include <fmt/format.h>

#include <climits>
#include <map>

#include "workload/case.hpp"

namespace offblas::bench {
namespace {

constexpr double kLeft = 64, kRight = 590, kTop = 48, kBottom = 372;

// A logarithmic axis that spans whole powers of its base.
struct Axis {
  double base, from_pixel, to_pixel;
  int least = INT_MAX, most = INT_MIN;

  double power_of(double value) const { return std::log2(value) / std::log2(base); }
  void include(double value) {
    least = std::min(least, static_cast<int>(std::floor(power_of(value))));
    most = std::max({most, least + 1, static_cast<int>(std::ceil(power_of(value)))});
  }
  double pixel(double value) const {
    return from_pixel + (to_pixel - from_pixel) * (power_of(value) - least) / (most - least);
  }
};

std::string label(double x, double y, const char* anchor, const std::string& text,
                  const char* colour = "#333") {
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : std::string{letter};
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}" fill="{}">{}</text>)"
                     "\n",
                     x, y, anchor, colour, escaped);
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path d="M{:.0f} {:.0f}L{:.0f} {:.0f}" stroke="#ddd"/>)"
                     "\n",
                     x1, y1, x2, y2);
}

}  // namespace

std::string speed_plot(const Json& results) {
  Axis sizes{2, kLeft, kRight}, rates{10, kBottom, kTop};
  std::map<std::string, std::map<double, double>> curves;
  std::string routine;
  for (const Json& entry : results["whole_calls"]) {
    const Case shape = parse_case(entry["case"]);
    routine = shape.routine();
    for (const auto& [name, result] : entry["contenders"].items()) {
      if (!result.contains("warm_seconds")) continue;
      const auto size = static_cast<double>(shape.sizes[0]);
      curves[name][size] = shape.flops() / result["warm_seconds"].get<double>() / 1e9;
      sizes.include(size);
      rates.include(curves[name][size]);
    }
  }
  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 420" font-family="sans-serif" font-size="13">)"
      "\n"
      R"(<rect width="700" height="420" fill="white"/>)"
      "\n";
  svg += label(kLeft, 24, "start",
               fmt::format("Whole {} calls, GFLOP/s: {}", routine,
                           results["machine"].value("device", "no device")));
  svg += label((kLeft + kRight) / 2, kBottom + 38, "middle", "size");
  for (int power = sizes.least; power <= sizes.most; ++power) {
    const double size = std::exp2(power), x = sizes.pixel(size);
    svg += rule(x, kTop, x, kBottom) + label(x, kBottom + 18, "middle", fmt::format("{}", size));
  }
  for (int power = rates.least; power <= rates.most; ++power) {
    const double rate = std::pow(10, power), y = rates.pixel(rate);
    svg += rule(kLeft, y, kRight, y) + label(kLeft - 6, y + 4, "end", fmt::format("{:g}", rate));
  }
  double legend = kTop;
  for (const auto& [name, colour] : {std::pair{"offblas", "#0072b2"},
                                     {"NVBLAS", "#009e73"},
                                     {"OpenBLAS", "#d55e00"},
                                     {"limit", "#888"}}) {
    if (!curves.contains(name)) continue;
    std::string points;
    for (const auto& [size, rate] : curves[name])
      points += fmt::format("{:.1f},{:.1f} ", sizes.pixel(size), rates.pixel(rate));
    svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)"
                       "\n",
                       points, colour);
    svg += label(kRight + 16, legend += 20, "start", name, colour);
  }
  return svg + "</svg>\n";
}

}  // namespace offblas::bench
