#include "tuning_db/format.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "settings/settings.hpp"

namespace offblas {
namespace {

using nlohmann::json;

constexpr Index kFormatVersion = 1;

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

  std::string text() const {
    if (!value_.is_string()) reject("expected a string");
    return value_.get<std::string>();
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

KernelParameters read_kernel(const Field& field) {
  KernelParameters kernel;
  const std::string form = field["form"].text();
  if (form != "portable" && form != "matrix_unit") {
    field["form"].reject("expected portable or matrix_unit");
  }
  kernel.form = form == "portable" ? KernelForm::portable : KernelForm::matrix_unit;
  const auto size = [&](const char* key) { return field[key].whole(0, 256); };
  kernel.tile_m = size("tile_m");
  kernel.tile_n = size("tile_n");
  kernel.tile_k = size("tile_k");
  kernel.item_m = size("item_m");
  kernel.item_n = size("item_n");
  kernel.stages = size("stages");
  if (kernel.form == KernelForm::portable) {
    kernel.vector_width = size("vector_width");
  } else {
    kernel.fragment_rows = size("fragment_rows");
  }
  if (const auto rule = broken_rule(kernel)) field.reject(*rule);
  return kernel;
}

PipelineParameters read_pipeline(const Field& field) {
  constexpr Index kKiB = 1024;
  constexpr Index kMiB = kKiB * kKiB;
  PipelineParameters pipeline;
  pipeline.ring_bytes = field["ring_mib"].whole(1, kLargestRingBytes / kMiB) * kMiB;
  const Index half_ring_kib = pipeline.ring_bytes / kKiB / 2;
  pipeline.piece_bytes = field["piece_kib"].whole(1, half_ring_kib) * kKiB;
  pipeline.transfer_bytes = field["transfer_kib"].whole(1, half_ring_kib) * kKiB;
  pipeline.run_bytes = field["run_bytes"].whole(64, kMiB);
  pipeline.compute_queues = field["compute_queues"].whole(1, 16);
  pipeline.spin_microseconds = field["spin_microseconds"].whole(0, 100'000);
  pipeline.deadline_seconds = field["deadline_seconds"].whole(1, 86'400);
  pipeline.build_deadline_seconds = field["build_deadline_seconds"].whole(1, 86'400);
  pipeline.idle_seconds = field["idle_seconds"].whole(1, 86'400);
  return pipeline;
}

}  // namespace

json parse_layer(std::string_view text) {
  // Merging recurses, so the depth of a document must be bounded.
  const auto limit_depth = [](int depth, json::parse_event_t, json&) {
    if (depth > 32) throw std::invalid_argument("nested more than 32 deep");
    return true;
  };
  json layer = json::parse(text, limit_depth, true, /*ignore_comments=*/true);
  if (!layer.is_object()) throw std::invalid_argument("expected a JSON object");
  const Field version = Field(layer, "")["format_version"];
  if (version.whole(1, 1'000'000) > kFormatVersion) {
    version.reject(fmt::format("this offblas reads formats up to {}", kFormatVersion));
  }
  return layer;
}

std::optional<int> closeness(const json& layer, const DeviceInfo& device) {
  const Field match = Field(layer, "")["match"];
  const std::array<std::pair<const char*, std::string>, 4> traits{
      {{"device", device.name.str()},
       {"architecture", device.architecture.str()},
       {"vendor", device.vendor.str()},
       {"type", name_of(device.type)}}};
  int score = 0;
  std::size_t known = 0;
  bool differs = false;
  for (const auto& [key, actual] : traits) {
    score *= 2;
    if (!match.has(key)) continue;
    differs |= folded(match[key].text()) != folded(actual);
    ++score;
    ++known;
  }
  if (match.has("type") && folded(match["type"].text()) != "gpu" &&
      folded(match["type"].text()) != "cpu") {
    match["type"].reject("expected gpu or cpu");
  }
  // A mistyped key would otherwise make the file apply to every device.
  if (known != layer["match"].size()) {
    match.reject("its keys are device, architecture, vendor and type");
  }
  return differs ? std::nullopt : std::optional(score);
}

Profile read_profile(const json& merged_layers) {
  const Field root(merged_layers, "");
  Profile profile;
  profile.link_bytes_rate = root["link_gb_per_s"].positive() * 1e9;
  profile.lane_bytes_rate = root["lane_gb_per_s"].positive() * 1e9;
  profile.call_seconds = root["call_microseconds"].positive() * 1e-6;
  profile.pipeline = read_pipeline(root["pipeline"]);
  for (const Precision precision : kPrecisions) {
    const Field field = root["precisions"][std::string(1, letter_of(precision))];
    PrecisionProfile& entry = profile.precisions[index_of(precision)];
    entry.flops_per_compute_unit = field["gflops_per_compute_unit"].positive() * 1e9;
    for (const Field& kernel : field["kernels"].elements()) {
      entry.kernels.push_back(read_kernel(kernel));
    }
  }
  return profile;
}

}  // namespace offblas
