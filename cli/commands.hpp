#pragma once

#include <string>
#include <vector>

namespace offblas::cli {

// Each returns the exit status, or throws with a message for the user.

int run_program(const std::vector<std::string>& command, bool quiet);
int list_devices(bool as_json);
int run_doctor(bool as_json);
int run_benchmark(const std::vector<std::string>& arguments);

}  // namespace offblas::cli
