#include "system/settings.hpp"

#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "system/text.hpp"

namespace offblas {
namespace {

std::optional<int> parse_count(std::string_view text) {
  const std::string digits = folded(text);
  const char* end = digits.data() + digits.size();
  int count = 0;
  const auto parsed = std::from_chars(digits.data(), end, count);
  if (parsed.ec != std::errc{} || parsed.ptr != end || count < 1) return std::nullopt;
  return count;
}

// The program may change its folder before the path is used.
std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (path.empty() || path[0] == '/' || getcwd(folder.data(), folder.size()) == nullptr) {
    return path;
  }
  return folder.data() + ("/" + path);
}

class Variables {
 public:
  Variables(const VariableLookup& lookup, std::vector<std::string>& complaints)
      : lookup_(lookup), complaints_(complaints) {}

  std::string text(const char* name) const {
    const char* value = lookup_(name);
    return value != nullptr ? value : "";
  }

  template <class Parser>
  auto parsed(const char* name, const std::string& expected, Parser parse) const {
    const std::string value = text(name);
    const auto result = parse(value);
    if (!result && !folded(value).empty()) {
      complaints_.push_back("ignoring " + (name + ("=" + value)) + ": expected " + expected);
    }
    return result;
  }

  template <class T>
  std::optional<T> choice(const char* name,
                          std::initializer_list<std::pair<const char*, T>> options) const {
    std::string expected;
    for (const auto& option : options) {
      expected.append(expected.empty() ? "one of " : ", ").append(option.first);
    }
    return parsed(name, expected, [&](std::string_view value) -> std::optional<T> {
      for (const auto& option : options) {
        if (folded(value) == option.first) return option.second;
      }
      return std::nullopt;
    });
  }

  std::string xdg_folder(const char* name, const char* below_home) const {
    if (const std::string base = text(name); base.starts_with('/')) return base + "/offblas";
    const std::string home = text("HOME");
    return home.empty() ? "" : home + "/" + below_home + "/offblas";
  }

  // XDG lists the most important first.
  std::vector<std::string> site_folders() const {
    std::string list = text("XDG_DATA_DIRS");
    if (list.empty()) list = "/usr/local/share:/usr/share";
    std::vector<std::string> folders;
    for (const std::string& base : split(list, ':')) {
      if (base.starts_with('/')) folders.insert(folders.begin(), base + "/offblas");
    }
    return folders;
  }

  std::optional<int> blas_thread_limit() const {
    for (const char* name : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS",
                             "BLIS_NUM_THREADS", "OMP_NUM_THREADS"}) {
      const std::string levels = text(name);  // OpenMP allows a list, outermost level first.
      if (const auto count = parse_count(levels.substr(0, levels.find(',')))) return count;
    }
    return std::nullopt;
  }

 private:
  const VariableLookup& lookup_;
  std::vector<std::string>& complaints_;
};

}  // namespace

std::optional<std::int64_t> parse_byte_size(std::string_view text) {
  const std::string size = folded(text);
  double value = 0;
  const auto number =
      std::from_chars(size.data(), size.data() + size.size(), value, std::chars_format::fixed);
  if (number.ec != std::errc{}) return std::nullopt;
  std::string unit = folded(number.ptr);
  constexpr std::string_view kPrefixes = "kmgt";
  if (const std::size_t power = kPrefixes.find(unit[0]); power != std::string_view::npos) {
    value *= static_cast<double>(std::int64_t{1024} << (10 * power));
    unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
  }
  const bool in_range = value >= 1 && value <= 0x1p62;
  if (!in_range || !(unit.empty() || unit == "b")) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

Settings parse_settings(const VariableLookup& lookup) {
  Settings settings;
  const Variables variables(lookup, settings.complaints);
  settings.mode =
      variables
          .choice<Mode>("OFFBLAS_MODE",
                        {{"auto", Mode::automatic}, {"host", Mode::host}, {"device", Mode::device}})
          .value_or(settings.mode);
  settings.fp64 = variables
                      .choice<Fp64Mode>("OFFBLAS_FP64", {{"auto", Fp64Mode::automatic},
                                                         {"native", Fp64Mode::native},
                                                         {"emulated", Fp64Mode::emulated}})
                      .value_or(settings.fp64);
  settings.log.level = variables
                           .choice<LogLevel>("OFFBLAS_LOG", {{"off", LogLevel::off},
                                                             {"warn", LogLevel::warn},
                                                             {"calls", LogLevel::calls}})
                           .value_or(settings.log.level);
  settings.reproducible = variables
                              .choice<bool>("OFFBLAS_REPRODUCIBLE", {{"1", true},
                                                                     {"0", false},
                                                                     {"on", true},
                                                                     {"off", false},
                                                                     {"true", true},
                                                                     {"false", false},
                                                                     {"yes", true},
                                                                     {"no", false}})
                              .value_or(false);
  settings.shares_worker =
      variables.choice<bool>("OFFBLAS_WORKER", {{"shared", true}, {"private", false}})
          .value_or(true);
  settings.database.site = variables.site_folders();
  settings.device = folded(variables.text("OFFBLAS_DEVICE"));
  settings.device_memory =
      variables.parsed("OFFBLAS_DEVICE_MEMORY", "a size such as 512M or 4G", parse_byte_size);
  settings.copy_thread_limit =
      variables.parsed("OFFBLAS_THREADS", "a whole number from 1", parse_count);
  settings.blas_thread_limit = variables.blas_thread_limit();
  settings.ranks = find_ranks(lookup);
  settings.host_blas = variables.text("OFFBLAS_HOST_BLAS");
  settings.report_file = absolute(variables.text("OFFBLAS_REPORT"));
  settings.ledger_folder = variables.text("OFFBLAS_LEDGERS");
  settings.trace_file = absolute(variables.text("OFFBLAS_TRACE"));
  if (const std::string home = absolute(variables.text("OFFBLAS_HOME")); !home.empty()) {
    settings.database.user = home;
    settings.cache_folder = home + "/kernels";
  } else {
    settings.database.user = variables.xdg_folder("XDG_DATA_HOME", ".local/share");
    settings.cache_folder = variables.xdg_folder("XDG_CACHE_HOME", ".cache");
  }
  return settings;
}

Settings settings_from_environment() {
  // Some variables name code to load and files to write, which a set-user-ID program must ignore.
  Settings settings = parse_settings(secure_getenv);
  for (const std::string& complaint : settings.complaints) settings.log.warn(complaint);
  return settings;
}

}  // namespace offblas
