#include "system/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "system/text.hpp"

namespace offblas {
namespace {

// Parses a whole number of at least 1, which may have blanks around it. Nullopt for any other text.
std::optional<int> parse_count(std::string_view text) {
  const std::string digits = folded(text);
  const char* end = digits.data() + digits.size();
  int count = 0;
  const auto parsed = std::from_chars(digits.data(), end, count);
  if (parsed.ec != std::errc{} || parsed.ptr != end || count < 1) return std::nullopt;
  return count;
}

// Makes a path absolute now, because the program may change its working directory before the path
// is used. An empty path stays empty.
std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path, error);
  return error ? path : full.native();
}

// Reads and parses environment variables. For each invalid value, it appends a message to
// `complaints`.
class VariableReader {
 public:
  VariableReader(const VariableLookup& lookup, std::vector<std::string>& complaints)
      : lookup_(lookup), complaints_(complaints) {}

  // The value of a variable, or an empty string if it is unset.
  std::string text(const char* name) const {
    const char* value = lookup_(name);
    return value != nullptr ? value : "";
  }

  // Parses a variable with `parse`, which returns an optional. A value that is neither blank nor
  // valid adds a complaint, in which `expected` describes the valid values.
  template <class Parser>
  auto parsed(const char* name, const std::string& expected, Parser parse) const {
    const std::string value = text(name);
    const auto result = parse(value);
    if (!result && !folded(value).empty()) {
      complaints_.push_back("ignoring " + (name + ("=" + value)) + ": expected " + expected);
    }
    return result;
  }

  // Reads a variable whose value must be one of the words in `options`, in any case, and assigns
  // the word's meaning to `setting`. If the variable is unset or invalid, `setting` keeps its
  // default.
  template <class T>
  void choose(const char* name, T& setting,
              const std::vector<std::pair<const char*, T>>& options) const {
    std::string expected;
    std::optional<T> chosen;
    for (const auto& [word, value] : options) {
      expected.append(expected.empty() ? "one of " : ", ").append(word);
      if (folded(text(name)) == word) chosen = value;
    }
    setting = parsed(name, expected, [&](std::string_view) { return chosen; }).value_or(setting);
  }

  // offblas's folder below the XDG base directory that the variable `name` gives, or else below
  // $HOME/`below_home`. Empty if neither variable is set.
  std::string xdg_folder(const char* name, const char* below_home) const {
    if (const std::string base = text(name); base.starts_with('/')) return base + "/offblas";
    const std::string home = text("HOME");
    return home.empty() ? "" : home + "/" + below_home + "/offblas";
  }

  // offblas's system-wide data folders, from XDG_DATA_DIRS. That variable lists the most important
  // folder first, and the result has it last, so that later folders override earlier ones.
  std::vector<std::string> site_folders() const {
    std::string list = text("XDG_DATA_DIRS");
    if (list.empty()) list = "/usr/local/share:/usr/share";
    std::vector<std::string> folders;
    for (const std::string& base : split(list, ':')) {
      if (base.starts_with('/')) folders.insert(folders.begin(), base + "/offblas");
    }
    return folders;
  }

  // The limit that the user has set on BLAS threads, from the first of the usual variables that has
  // a valid value.
  std::optional<int> blas_thread_limit() const {
    for (const char* name : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS",
                             "BLIS_NUM_THREADS", "OMP_NUM_THREADS"}) {
      // OMP_NUM_THREADS may be a list for nested parallel regions. Its first entry is the
      // outermost.
      const std::string levels = text(name);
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
  const VariableReader variables(lookup, settings.complaints);
  variables.choose("OFFBLAS_MODE", settings.mode,
                   {{"auto", Mode::automatic}, {"host", Mode::host}, {"device", Mode::device}});
  variables.choose("OFFBLAS_FP64", settings.fp64,
                   {{"auto", Fp64Mode::automatic},
                    {"native", Fp64Mode::native},
                    {"emulated", Fp64Mode::emulated}});
  variables.choose("OFFBLAS_LOG", settings.log.level,
                   {{"off", LogLevel::off}, {"warn", LogLevel::warn}, {"calls", LogLevel::calls}});
  const std::vector<std::pair<const char*, bool>> on_or_off{
      {"1", true},    {"0", false},     {"on", true},  {"off", false},
      {"true", true}, {"false", false}, {"yes", true}, {"no", false}};
  variables.choose("OFFBLAS_REPRODUCIBLE", settings.reproducible, on_or_off);
  variables.choose("OFFBLAS_RESIDENT", settings.keeps_resident, on_or_off);
  variables.choose("OFFBLAS_WORKER", settings.shares_worker,
                   {{"shared", true}, {"private", false}});
  settings.database.site = variables.site_folders();
  settings.device = folded(variables.text("OFFBLAS_DEVICE"));
  settings.device_memory =
      variables.parsed("OFFBLAS_DEVICE_MEMORY", "a size such as 512M or 4G", parse_byte_size);
  settings.copy_thread_limit =
      variables.parsed("OFFBLAS_THREADS", "a whole number from 1", parse_count);
  settings.blas_thread_limit = variables.blas_thread_limit();
  settings.asks_for_huge_pages = variables.text("NUMPY_MADVISE_HUGEPAGE") != "0";
  settings.ranks = find_ranks(lookup);
  settings.host_blas = variables.text("OFFBLAS_HOST_BLAS");
  settings.report_file = absolute_path(variables.text("OFFBLAS_REPORT"));
  settings.ledger_folder = variables.text("OFFBLAS_LEDGERS");
  settings.trace_file = absolute_path(variables.text("OFFBLAS_TRACE"));
  if (const std::string home = absolute_path(variables.text("OFFBLAS_HOME")); !home.empty()) {
    settings.database.user = home;
    settings.cache_folder = home + "/kernels";
  } else {
    settings.database.user = variables.xdg_folder("XDG_DATA_HOME", ".local/share");
    settings.cache_folder = variables.xdg_folder("XDG_CACHE_HOME", ".cache");
  }
  return settings;
}

Settings settings_from_environment() {
  // secure_getenv hides all variables from a set-user-ID program. Such a program must ignore them,
  // because some name libraries to load and files to write.
  Settings settings = parse_settings(secure_getenv);
  for (const std::string& complaint : settings.complaints) settings.log.warn(complaint);
  return settings;
}

}  // namespace offblas
