#pragma once

#include <span>
#include <string>

#include "problem/precision.hpp"

// Plain words for BLAS and LAPACK routines, for users who know `eigh` but not `dsyevd`. Each
// function takes a routine's name with its precision, and returns an empty string if it has nothing
// to say.

namespace offblas::cli {

// What a routine does, such as "pivoted QR" for dgeqp3.
std::string plain_name(const std::string& routine);

// The routine with its plain name, such as "dgeqp3, pivoted QR".
std::string with_plain_name(const std::string& routine);

// Describes the matrices of a call from its size arguments, such as "3000 x 3000, 1 right-hand
// side". A size that is missing equals the first.
std::string describe_sizes(const std::string& routine, std::span<const Index> sizes);

// For a routine without a device path, a sentence on which routine with one may replace it.
std::string alternative_to(const std::string& routine);

// For a routine whose small calls can be combined into a large one, a sentence on how.
std::string way_to_enlarge(const std::string& routine);

}  // namespace offblas::cli
