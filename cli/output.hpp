#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "system/text.hpp"

namespace offblas::cli {

// JSON for output, whose objects keep their keys in the order of insertion.
using Json = nlohmann::ordered_json;

// Whether standard error is a terminal that understands escape sequences, so that a progress line
// can be redrawn in place.
inline bool stderr_is_terminal() {
  const char* terminal_type = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal_type == nullptr || std::string_view(terminal_type) != "dumb");
}

// The escape sequence that returns the cursor to the start of the terminal's line and erases it.
inline constexpr const char* kClearLine = "\r\033[K";

// Prints a formatted line to standard output, with control characters replaced. Use it for any line
// that quotes a file, a driver or another process, whose text could otherwise control the terminal.
template <class... Arguments>
void print_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

// A count with its noun, such as "1 thread" or "8 threads".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// Serialises JSON as pure ASCII, on one line if `indent` is negative. Invalid UTF-8, which names
// from drivers and file systems may contain, is replaced. ASCII is chosen because only then does
// the JSON library escape DEL and the C1 control characters, which a terminal might obey.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { fmt::print("{}\n", json_text(value, 2)); }

// Converts an optional value to JSON, in which an absent value is null.
template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace offblas::cli
