#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace offblas::cli {

using Json = nlohmann::ordered_json;

// Names from drivers and file systems need not be valid UTF-8.
inline void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace offblas::cli
