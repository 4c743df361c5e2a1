#include "tuning_db/format.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// A value in a JSON document, together with its path, such as "pipeline.ring_mib". The accessors
// check the value's type and range, and throw an error that quotes the path if either is wrong.
class Field {
 public:
  Field(const json& value, std::string path) : value_(value), path_(std::move(path)) {}

  [[noreturn]] void reject(const std::string& cause) const {
    throw std::invalid_argument(fmt::format("\"{}\": {}", path_, cause));
  }

  bool has(const std::string& key) const {
    if (!value_.is_object()) reject("expected an object");
    return value_.contains(key);
  }

  // Returns a required member of this JSON object, and throws if the member is missing.
  Field operator[](const std::string& key) const {
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!has(key)) Field(value_, path).reject("missing");
    return {value_[key], path};
  }

  std::vector<Field> elements() const {
    if (!value_.is_array()) reject("expected a list");
    std::vector<Field> fields;
    for (const json& element : value_) {
      fields.emplace_back(element, fmt::format("{}[{}]", path_, fields.size()));
    }
    return fields;
  }

  std::vector<std::string> keys() const {
    if (!value_.is_object()) reject("expected an object");
    std::vector<std::string> names;
    for (const auto& item : value_.items()) names.push_back(item.key());
    return names;
  }

  std::string text() const {
    if (!value_.is_string()) reject("expected a string");
    return value_.get<std::string>();
  }

  // Reads a string that must be one of `names`, and returns its position among them.
  std::ptrdiff_t index_in(std::span<const char* const> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end())
      reject(fmt::format("expected {} or {}", fmt::join(names.first(names.size() - 1), ", "),
                         names.back()));
    return found - names.begin();
  }

  bool boolean() const {
    if (!value_.is_boolean()) reject("expected true or false");
    return value_.get<bool>();
  }

  // Reads a rate, a time or a factor, which must be a positive number within fixed bounds.
  double positive() const {
    if (!value_.is_number() || value_ < 1e-6 || value_ > 1e9) {
      reject("expected a number from 1e-6 to 1e9");
    }
    return value_.get<double>();
  }

  // Reads an integer from `least` to `most`, inclusive.
  int integer(Index least, Index most) const {
    if (!value_.is_number() || value_ < least || value_ > most || value_ != value_.get<int>()) {
      reject(fmt::format("expected a whole number from {} to {}", least, most));
    }
    return value_.get<int>();
  }

 private:
  const json& value_;
  std::string path_;
};

// Reads one of a multiply kernel's size parameters, such as "tile_m", from the kernel's JSON
// object.
int kernel_size(const Field& kernel, const char* key) { return kernel[key].integer(0, 256); }

// Reads the fields that floating-point and int8 multiply kernels have in common. `form_names` are
// the values that the "form" field may have, in the order of the kernel's form enum.
template <class Kernel>
Kernel read_common_fields(const Field& field, std::span<const char* const> form_names) {
  Kernel kernel;
  kernel.form = static_cast<decltype(kernel.form)>(field["form"].index_in(form_names));
  for (const auto& [key, member] : kKernelSizeFields<Kernel>)
    kernel.*member = kernel_size(field, key);
  return kernel;
}

// Reads a floating-point multiply kernel, and rejects parameters that are invalid in `precision`.
KernelParameters read_float_kernel(const Field& field, Precision precision) {
  auto kernel = read_common_fields<KernelParameters>(field, kKernelFormNames);
  if (kernel.form == KernelForm::portable) {
    kernel.vector_width = kernel_size(field, "vector_width");
  } else if (kernel.form == KernelForm::matrix_unit) {
    kernel.fragment_rows = kernel_size(field, "fragment_rows");
    if (field.has("pieces")) kernel.cells = kernel_size(field, "pieces");
  }
  if (const auto rule = broken_rule(kernel, precision)) field.reject(*rule);
  return kernel;
}

// Reads and validates one of the int8 multiply kernels with which double precision is emulated.
Int8Kernel read_int8_kernel(const Field& field) {
  auto kernel = read_common_fields<Int8Kernel>(field, kInt8FormNames);
  kernel.subgroup_size = kernel_size(field, "subgroup_size");
  if (const auto rule = broken_rule(kernel)) field.reject(*rule);
  return kernel;
}

// Reads a profile's "pipeline" object, converting its sizes from KiB and MiB to bytes.
PipelineParameters read_pipeline(const Field& field) {
  constexpr Index kKiB = 1024;
  constexpr Index kMiB = kKiB * kKiB;
  PipelineParameters pipeline;
  pipeline.ring_bytes = field["ring_mib"].integer(1, kLargestRingBytes / kMiB) * kMiB;
  const Index half_ring_kib = pipeline.ring_bytes / kKiB / 2;
  pipeline.chunk_bytes = field["piece_kib"].integer(1, half_ring_kib) * kKiB;
  pipeline.transfer_bytes = field["transfer_kib"].integer(1, half_ring_kib) * kKiB;
  pipeline.run_bytes = field["run_bytes"].integer(64, kMiB);
  pipeline.is_direct = field["direct"].boolean();
  pipeline.max_copy_threads = field["most_lanes"].integer(1, 64);
  pipeline.compute_queues = field["compute_queues"].integer(1, 16);
  pipeline.spin_microseconds = field["spin_microseconds"].integer(0, 100'000);
  pipeline.deadline_seconds = field["deadline_seconds"].integer(1, 86'400);
  pipeline.build_deadline_seconds = field["build_deadline_seconds"].integer(1, 86'400);
  pipeline.idle_seconds = field["idle_seconds"].integer(1, 86'400);
  return pipeline;
}

// Reads the measured speed of one host BLAS at one thread count. `field` is the object at
// host_blas.LIBRARY.THREADS in the profile, and `library` and `threads` are those two keys.
HostSpeed read_host_speed(const std::string& library, const std::string& threads,
                          const Field& field) {
  HostSpeed host{.library = library, .threads = 0};
  const char* end = threads.data() + threads.size();
  if (std::from_chars(threads.data(), end, host.threads).ptr != end || host.threads < 1) {
    field.reject("expected a number of threads as the key");
  }
  for (const Precision precision : kPrecisions) {
    host.flops_rate[index_of(precision)] = field["gflops"][{letter_of(precision)}].positive() * 1e9;
  }
  host.bytes_rate = field["gb_per_s"].positive() * 1e9;
  host.call_seconds = field["call_microseconds"].positive() * 1e-6;
  host.is_measured = true;
  for (std::size_t family = 0; family < kFamilyNames.size(); ++family) {
    if (!field.has("slowdown") || !field["slowdown"].has(kFamilyNames[family])) continue;
    const Field aspects = field["slowdown"][kFamilyNames[family]];
    for (std::size_t aspect = 0; aspect < kAspectNames.size(); ++aspect) {
      if (aspects.has(kAspectNames[aspect]))
        host.slowdown[family][aspect] = aspects[kAspectNames[aspect]].positive();
    }
  }
  return host;
}

// Scans JSON text before a tree is built from it, and throws if the text is malformed, is nested
// too deeply or holds too many values. The depth is limited because merging documents recurses. The
// count is limited because a parsed value takes up to fifty times as much memory as its text; only
// a text over 1 MiB, such as an export being imported, can reach it.
void check_syntax_and_size(std::string_view text) try {
  using Event = json::parse_event_t;
  int values = 0;
  const auto should_keep = [&](int depth, Event event, const json& /*parsed*/) {
    const bool opens = event == Event::object_start || event == Event::array_start;
    if (opens && depth >= 32) throw std::invalid_argument("nested more than 32 deep");
    if ((opens || event == Event::value) && ++values > 600'000)
      throw std::invalid_argument("it holds more than 600,000 values");
    // Discard each value once it is complete. A parser with a callback searches a container after
    // each object in it, which would take quadratic time if the values were kept.
    return opens || event == Event::key;
  };
  std::ignore = json::parse(text, should_keep, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const json::exception& error) {
  // Drop the "[json.exception...]" code with which the JSON library's message begins.
  const std::string_view cause = error.what();
  throw std::invalid_argument(std::string(cause.substr(cause.find(' ') + 1, 300)));
}

// Returns a device's name in lower case, without the parts that change from one version of its
// driver to the next.
std::string model_name(std::string_view full_name) {
  std::string name = folded(full_name);
  // Drop prefixes that depend on the driver's version: older NVIDIA drivers leave out "NVIDIA ",
  // and PoCL has changed its prefix from "pthread-" to "cpu-".
  for (const std::string_view prefix : {"nvidia ", "pthread-", "cpu-"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  // Drop the enabled features that ROCm appends to the name, as in "gfx90a:sramecc+:xnack-".
  if (name.starts_with("gfx")) return name.substr(0, name.find(':'));
  // Drop the versions that Mesa appends, as in "(radeonsi, navi23, LLVM 15.0.7, DRM 3.49, 6.1.0)".
  const std::size_t version_list = name.rfind(" (");
  return name.find(',', version_list) != std::string::npos ? name.substr(0, version_list) : name;
}

}  // namespace

json parse_document(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw std::invalid_argument("it is in UTF-16; save it as UTF-8");
  }
  // Reject zero bytes, because the JSON parser would take the first one for the end of the text.
  if (text.find('\0') != std::string_view::npos) throw std::invalid_argument("it holds zero bytes");
  check_syntax_and_size(text);
  json document = json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  if (!document.is_object()) throw std::invalid_argument("expected a JSON object");
  const Field version = Field(document, "")["format_version"];
  if (const int number = version.integer(1, 1'000'000); number > kFormatVersion) {
    version.reject(fmt::format("{} is from a newer offblas; this one reads formats up to {}",
                               number, kFormatVersion));
  }
  return document;
}

json read_document(const std::string& path) {
  const auto text = read_file(path, kLargestFileBytes);
  if (!text)
    throw std::runtime_error(errno == EFBIG ? "it is too large, at over 1 MiB" : error_text(errno));
  return parse_document(*text);
}

bool is_name_of(const DeviceInfo& device, std::string_view name) {
  const std::string model = model_name(name);
  // Intel's driver names a GPU by its PCI device ID, as in "Intel(R) Graphics [0x56a0]", until a
  // later version knows the brand name. A name with this device's ID therefore matches too.
  const bool has_same_id =
      device.pci_device_id != 0 && model.ends_with(fmt::format("[0x{:04x}]", device.pci_device_id));
  return has_same_id || model == model_name(device.name.view());
}

std::optional<int> match_score(const json& layer, const DeviceInfo& device,
                               const std::string& processor) {
  const Field match = Field(layer, "")["match"];
  // A key that a "match" object may have, this machine's value for it, and how specific the key is.
  struct Criterion {
    std::string key, actual;
    int weight;
  };
  // A file scores the largest weight among its keys, not their sum: a device's name already implies
  // its architecture and vendor. The driver and the processor get their bonuses at the end.
  const std::array<Criterion, 6> criteria{{{"driver", device.driver.str(), 0},
                                           {"device", device.name.str(), 8},
                                           {"architecture", device.architecture.str(), 6},
                                           {"vendor", device.vendor.str(), 4},
                                           {"type", name_of(device.type), 2},
                                           {"processor", processor, 0}}};
  int score = 0;
  bool differs = false;
  bool has_same_driver = false;
  bool is_renamed = false;
  for (const std::string& key : match.keys()) {
    const auto* criterion = std::ranges::find(criteria, key, &Criterion::key);
    // Reject unknown keys: ignoring a mistyped key would make the file apply to every device.
    if (criterion == criteria.end())
      match.reject("its keys are device, driver, architecture, vendor, type and processor");
    const std::string wanted = folded(match[key].text());
    if (key == "type" && wanted != "gpu" && wanted != "cpu")
      match[key].reject("expected gpu or cpu");
    const bool is_same = wanted == folded(criterion->actual);
    // A different driver version only lowers the score, so that tuned parameters survive a driver
    // update. They also survive an update that renames the device in a way that is_name_of knows.
    has_same_driver |= key == "driver" && is_same;
    const bool is_other_name = key == "device" && !is_same && is_name_of(device, wanted);
    is_renamed |= is_other_name;
    differs |= key != "driver" && !is_same && !is_other_name;
    score = std::max(score, criterion->weight);
  }
  if (match.has("driver") && !match.has("device")) match["driver"].reject("it needs a device too");
  if (differs) return std::nullopt;
  score += (has_same_driver ? 2 : 0) + (match.has("processor") ? 1 : 0);
  // Break ties in favour of a file that has the device's present name, since it is newer than a
  // file that has the name from an earlier driver.
  return 2 * score + (is_renamed ? 0 : 1);
}

KernelParameters read_kernel(const json& fields) {
  // Validation needs a precision, which the JSON does not give, so choose one in which the kernel
  // is allowed. "pieces" splits each float into bfloat16 terms, which is for single precision only.
  return read_float_kernel({fields, "kernel"},
                           fields.contains("pieces") ? Precision::f32 : Precision::f64);
}

Profile read_profile(const json& merged_layers) {
  const Field root(merged_layers, "");
  Profile profile;
  profile.link_bytes_rate = root["link_gb_per_s"].positive() * 1e9;
  profile.thread_bytes_rate = root["lane_gb_per_s"].positive() * 1e9;
  profile.call_seconds = root["call_microseconds"].positive() * 1e-6;
  profile.column_seconds = root["column_microseconds"].positive() * 1e-6;
  profile.memory_bytes_rate = root["memory_gb_per_s"].positive() * 1e9;
  profile.start_seconds = root["start_seconds"].positive();
  profile.build_seconds = root["build_seconds"].positive();
  profile.pipeline = read_pipeline(root["pipeline"]);
  for (const Precision precision : kPrecisions) {
    const Field field = root["precisions"][std::string(1, letter_of(precision))];
    PrecisionProfile& entry = profile.precisions[index_of(precision)];
    entry.flops_per_compute_unit = field["gflops_per_compute_unit"].positive() * 1e9;
    for (const Field& kernel : field["kernels"].elements()) {
      entry.kernels.push_back(read_float_kernel(kernel, precision));
    }
  }
  const Field emulation = root["emulation"];
  profile.emulation.flops_per_compute_unit = emulation["gflops_per_compute_unit"].positive() * 1e9;
  profile.emulation.half_rate_size = emulation["half_rate_size"].positive();
  for (const Field& kernel : emulation["kernels"].elements())
    profile.emulation.kernels.push_back(read_int8_kernel(kernel));
  const Field hosts = root["host_blas"];
  for (const std::string& library : hosts.keys()) {
    for (const std::string& threads : hosts[library].keys()) {
      profile.hosts.push_back(read_host_speed(library, threads, hosts[library][threads]));
    }
  }
  return profile;
}

}  // namespace offblas
