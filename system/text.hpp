#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace offblas {

std::vector<std::string> split(std::string_view text, char separator);

// Without surrounding blanks, in lower case.
std::string folded(std::string_view text);

// One line that a terminal only shows: newlines and tabs become spaces, and any other control
// character a question mark.
std::string printable(std::string_view text);

// Sixteen hexadecimal digits, to tell texts apart.
std::string fingerprint(std::string_view text);

}  // namespace offblas
