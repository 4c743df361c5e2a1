#pragma once

#include <string>

#include "problem/precision.hpp"

namespace offblas::bench {

// One call to time, written as in dgemm:8192, zgemm:4096:CN or sgemm:4097x4099x4093:row:beta=1.
struct Case {
  std::string text;
  std::string routine;
  Precision precision = Precision::f64;
  Index m = 0, n = 0, k = 0;
  char op_a = 'N', op_b = 'N';
  bool row_major = false;
  double beta = 0;

  double flops() const;
  double upload_bytes() const;
  double download_bytes() const;
};

// Throws std::invalid_argument.
Case parse_case(const std::string& text);

}  // namespace offblas::bench
