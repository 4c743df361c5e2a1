#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// Each function prints one entry of the benchmark's JSON as text. They are called as the results
// come in, and the table's heading is printed with the entry that `is_first`.
void print_machine(const Json& machine);
void print_on_device(const Json& entry, bool is_first);
void print_whole_call(const Json& entry, bool is_first);

}  // namespace offblas::bench
