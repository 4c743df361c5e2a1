#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace offblas {

// Splits `text` at each separator. Empty parts are kept, except one at the very end.
std::vector<std::string> split(std::string_view text, char separator);

// Returns `text` in ASCII lower case, without leading and trailing white space.
std::string folded(std::string_view text);

// Makes `text` safe to print as one line on a terminal: newlines and tabs become spaces, and every
// other control character becomes a question mark.
std::string printable(std::string_view text);

// Builds the null-terminated array of C strings that execvp and posix_spawn take. It points into
// `texts`, which those functions do not change.
std::vector<char*> pointers_to(const std::vector<std::string>& texts);

// A hash of `text` as sixteen hexadecimal digits, for telling texts apart. It is not cryptographic.
std::string fingerprint(std::string_view text);

}  // namespace offblas
