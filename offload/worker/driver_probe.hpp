#pragma once

#include <string>
#include <vector>

namespace offblas {

struct Drivers {
  std::vector<std::string> sound;
  std::string lost;  // Those that crashed or hung, as a list for people.
};

// Loads each driver in a process of its own. OpenCL must not have been used in this one.
Drivers probe_drivers();

}  // namespace offblas
