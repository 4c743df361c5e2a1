#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "system/text.hpp"

namespace offblas::cli {

using Json = nlohmann::ordered_json;

inline bool errors_go_to_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

inline constexpr const char* kClearLine = "\r\033[K";

// For a line that holds text from a file, a driver or another process, whose control characters a
// terminal would obey.
template <class... Arguments>
void print_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

// Names from drivers and file systems need not be valid UTF-8. Only ASCII output has DEL and the C1
// controls escaped.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { fmt::print("{}\n", json_text(value, 2)); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace offblas::cli
