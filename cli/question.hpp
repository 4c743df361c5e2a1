#pragma once

#include <functional>

#include "workload/named_call.hpp"

namespace offblas::cli {

// The call that the user has asked `offblas explain` about.
struct Question {
  // The whole call, as in "dgemm:4096x4096x64", and the routine's name alone.
  std::string text, routine;
  std::vector<Index> sizes{};
  // What the user called it, such as "eigh", and a sentence on which routine that stands for. The
  // sentence is empty if the user named the routine itself.
  std::string name = routine, translation{};
  // Set if the routine always runs on the host. `task` and `square_task` are then empty.
  std::optional<Reason> never_offloaded{};
  std::unique_ptr<Task> task{};
  // Makes a call of the same routine with all sizes equal to the argument. It is used to search for
  // the crossover, the size from which the routine goes to the device.
  std::function<std::unique_ptr<Task>(Index)> square_task{};
};

// Parses the arguments of `offblas explain`: a name, sizes and flags, either as separate words or
// in the benchmark's notation, "dtrsm:8192x512:RLT". Throws if they describe no valid call.
Question question_of(const std::vector<std::string>& words);

}  // namespace offblas::cli
