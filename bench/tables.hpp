#pragma once

#include "bench/measure.hpp"

namespace offblas::bench {

// Each prints one entry of the benchmark's JSON for people, as soon as it is measured.
void print_machine(const Json& machine);
void print_on_device(const Json& entry, bool is_first);
void print_whole_call(const Json& entry, bool is_first);

}  // namespace offblas::bench
