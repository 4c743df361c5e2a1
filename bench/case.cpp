#include "bench/case.hpp"

#include <regex>
#include <stdexcept>

namespace offblas::bench {

double Case::flops() const {
  return (is_complex(precision) ? 8.0 : 2.0) * static_cast<double>(m * n) * static_cast<double>(k);
}

double Case::upload_bytes() const {
  return static_cast<double>((m + n) * k * element_bytes(precision)) +
         (beta != 0 ? download_bytes() : 0);
}

double Case::download_bytes() const {
  return static_cast<double>(m * n * element_bytes(precision));
}

Case parse_case(const std::string& text) {
  const std::string size = R"(([1-9]\d{0,7}))";
  const std::regex form("([sdcz])gemm:" + size + "(?:x" + size + "x" + size +
                        R"()?(?::([NTC]{2}))?(:row)?(?::beta=(-?\d+(?:\.\d+)?))?)");
  std::smatch part;
  if (!std::regex_match(text, part, form)) {
    throw std::invalid_argument("cannot read the case \"" + text +
                                "\": expected ROUTINE:SIZE[:FLAGS][:row][:beta=X], as in "
                                "dgemm:8192 or sgemm:4096x512x64:TN:row");
  }
  Case parsed{text, part.str(1) + "gemm"};
  parsed.precision = kPrecisions.at(std::string_view("sdcz").find(part.str(1)));
  parsed.m = std::stol(part[2]);
  parsed.n = part[3].matched ? std::stol(part[3]) : parsed.m;
  parsed.k = part[4].matched ? std::stol(part[4]) : parsed.m;
  if (part[5].matched) {
    parsed.op_a = part.str(5)[0];
    parsed.op_b = part.str(5)[1];
  }
  parsed.row_major = part[6].matched;
  if (part[7].matched) parsed.beta = std::stod(part[7]);
  return parsed;
}

}  // namespace offblas::bench
