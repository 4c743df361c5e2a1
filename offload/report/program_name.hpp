#pragma once

#include <string>
#include <string_view>

namespace offblas {

// Names a program for its report, such as "python3 fit.py": the executable and its script or Python
// module, without their folders. The other arguments are left out, since they may hold passwords
// and reports get passed around. `command_line` has a zero byte after each argument.
std::string program_name(std::string_view command_line);

}  // namespace offblas
