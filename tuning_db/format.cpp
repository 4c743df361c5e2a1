#include "tuning_db/format.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "system/files.hpp"
#include "system/settings.hpp"
#include "system/text.hpp"
#include "tuning_db/device_name.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// A place in a document, with the path that error messages give for it.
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

  bool flag() const {
    if (!value_.is_boolean()) reject("expected true or false");
    return value_.get<bool>();
  }

  double positive() const {
    if (!value_.is_number() || value_ < 1e-6 || value_ > 1e9) {
      reject("expected a number from 1e-6 to 1e9");
    }
    return value_.get<double>();
  }

  int whole(Index least, Index most) const {
    if (!value_.is_number() || value_ < least || value_ > most || value_ != value_.get<int>()) {
      reject(fmt::format("expected a whole number from {} to {}", least, most));
    }
    return value_.get<int>();
  }

 private:
  const json& value_;
  std::string path_;
};

template <class Form>
Form form_at(const Field& field, std::span<const char* const> names) {
  const auto found = std::ranges::find(names, field.text());
  if (found == names.end())
    field.reject(fmt::format("expected {} or {}", fmt::join(names.first(names.size() - 1), ", "),
                             names.back()));
  return static_cast<Form>(found - names.begin());
}

KernelParameters kernel_at(const Field& field, Precision precision) {
  KernelParameters kernel;
  kernel.form = form_at<KernelForm>(field["form"], kKernelFormNames);
  const auto size = [&](const char* key) { return field[key].whole(0, 256); };
  kernel.tile_m = size("tile_m");
  kernel.tile_n = size("tile_n");
  kernel.tile_k = size("tile_k");
  kernel.item_m = size("item_m");
  kernel.item_n = size("item_n");
  kernel.stages = size("stages");
  if (kernel.form == KernelForm::portable) {
    kernel.vector_width = size("vector_width");
  } else if (kernel.form == KernelForm::matrix_unit) {
    kernel.fragment_rows = size("fragment_rows");
    if (field.has("pieces")) kernel.cells = size("pieces");
  }
  if (const auto rule = broken_rule(kernel, precision)) field.reject(*rule);
  return kernel;
}

Int8Kernel int8_kernel_at(const Field& field) {
  const auto size = [&](const char* key) { return field[key].whole(0, 256); };
  const Int8Kernel kernel{form_at<Int8Form>(field["form"], kInt8FormNames),
                          size("tile_m"),
                          size("tile_n"),
                          size("tile_k"),
                          size("item_m"),
                          size("item_n"),
                          size("stages"),
                          size("subgroup_size")};
  if (const auto rule = broken_rule(kernel)) field.reject(*rule);
  return kernel;
}

PipelineParameters read_pipeline(const Field& field) {
  constexpr Index kKiB = 1024;
  constexpr Index kMiB = kKiB * kKiB;
  PipelineParameters pipeline;
  pipeline.ring_bytes = field["ring_mib"].whole(1, kLargestRingBytes / kMiB) * kMiB;
  const Index half_ring_kib = pipeline.ring_bytes / kKiB / 2;
  pipeline.chunk_bytes = field["piece_kib"].whole(1, half_ring_kib) * kKiB;
  pipeline.transfer_bytes = field["transfer_kib"].whole(1, half_ring_kib) * kKiB;
  pipeline.run_bytes = field["run_bytes"].whole(64, kMiB);
  pipeline.is_direct = field["direct"].flag();
  pipeline.max_copy_threads = field["most_lanes"].whole(1, 64);
  pipeline.compute_queues = field["compute_queues"].whole(1, 16);
  pipeline.spin_microseconds = field["spin_microseconds"].whole(0, 100'000);
  pipeline.deadline_seconds = field["deadline_seconds"].whole(1, 86'400);
  pipeline.build_deadline_seconds = field["build_deadline_seconds"].whole(1, 86'400);
  pipeline.idle_seconds = field["idle_seconds"].whole(1, 86'400);
  return pipeline;
}

HostSpeed read_host(const std::string& library, const std::string& threads, const Field& field) {
  HostSpeed host{library, 0};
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

// Goes through a text before it is parsed. Merging recurses, so the depth of a document must be
// bounded, and a value takes up to fifty times as much memory as its text.
class SizeCheck final : public json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }
  bool start_array(std::size_t /*size*/) override {
    if (++depth_ > 32) throw std::invalid_argument("nested more than 32 deep");
    return count();
  }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::string_view cause = error.what();  // It begins with the library's code in brackets.
    throw std::invalid_argument(std::string(cause.substr(cause.find(' ') + 1, 300)));
  }

 private:
  // No file of a database is long enough for so many.
  bool count() {
    if (++values_ > 600'000) throw std::invalid_argument("it holds more than 600,000 values");
    return true;
  }

  int depth_ = 0, values_ = 0;
};

}  // namespace

json parse_document(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw std::invalid_argument("it is in UTF-16; save it as UTF-8");
  }
  // The parser would take the first one for the end.
  if (text.find('\0') != std::string_view::npos) throw std::invalid_argument("it holds zero bytes");
  SizeCheck check;
  json::sax_parse(text, &check, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  json document = json::parse(text, nullptr, true, /*ignore_comments=*/true);
  if (!document.is_object()) throw std::invalid_argument("expected a JSON object");
  const Field version = Field(document, "")["format_version"];
  if (const int number = version.whole(1, 1'000'000); number > kFormatVersion) {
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

std::optional<int> closeness(const json& layer, const DeviceInfo& device,
                             const std::string& processor) {
  const Field match = Field(layer, "")["match"];
  struct Trait {
    std::string key, actual;
    int weight;
  };
  // The name says all that the architecture and the vendor do, so they add nothing to it.
  const std::array<Trait, 6> traits{{{"driver", device.driver.str(), 0},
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
    const auto* trait = std::find_if(traits.begin(), traits.end(),
                                     [&](const Trait& each) { return each.key == key; });
    // A mistyped key would otherwise make the file apply to every device.
    if (trait == traits.end())
      match.reject("its keys are device, driver, architecture, vendor, type and processor");
    const std::string wanted = folded(match[key].text());
    if (key == "type" && wanted != "gpu" && wanted != "cpu")
      match[key].reject("expected gpu or cpu");
    const bool is_same = wanted == folded(trait->actual);
    // Parameters outlive a driver's update, also one that renames the device.
    has_same_driver |= key == "driver" && is_same;
    const bool is_other_name = key == "device" && !is_same && is_name_of(device, wanted);
    is_renamed |= is_other_name;
    differs |= key != "driver" && !is_same && !is_other_name;
    score = std::max(score, trait->weight);
  }
  if (match.has("driver") && !match.has("device")) match["driver"].reject("it needs a device too");
  if (differs) return std::nullopt;
  score += (has_same_driver ? 2 : 0) + (match.has("processor") ? 1 : 0);
  // Of two files that are otherwise as close, the one with the present name is the newer.
  return 2 * score + (is_renamed ? 0 : 1);
}

KernelParameters read_kernel(const json& fields) {
  // A precision that allows the variant.
  return kernel_at({fields, "kernel"}, fields.contains("pieces") ? Precision::f32 : Precision::f64);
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
      entry.kernels.push_back(kernel_at(kernel, precision));
    }
  }
  const Field emulation = root["emulation"];
  profile.emulation.flops_per_compute_unit = emulation["gflops_per_compute_unit"].positive() * 1e9;
  profile.emulation.half_rate_size = emulation["half_rate_size"].positive();
  for (const Field& kernel : emulation["kernels"].elements())
    profile.emulation.kernels.push_back(int8_kernel_at(kernel));
  const Field hosts = root["host_blas"];
  for (const std::string& library : hosts.keys()) {
    for (const std::string& threads : hosts[library].keys()) {
      profile.hosts.push_back(read_host(library, threads, hosts[library][threads]));
    }
  }
  return profile;
}

}  // namespace offblas
