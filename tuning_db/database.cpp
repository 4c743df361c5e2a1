#include "tuning_db/database.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "settings/files.hpp"
#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;

constexpr std::size_t kLargestFileBytes = 1 << 20;

struct ShippedFile {
  const char* name;
  const char* text;
};

constexpr std::initializer_list<ShippedFile> kShippedFiles{
#include "shipped_profiles.inc"
};

struct Layer {
  std::string name;
  json content;
  int closeness = 0;
};

void add_if_matching(std::vector<Layer>& layers, const std::string& name, std::string_view text,
                     const DeviceInfo& device) {
  json content = parse_layer(text);
  if (const auto score = closeness(content, device)) {
    const auto closer = [&](const Layer& layer) { return layer.closeness > *score; };
    layers.insert(std::find_if(layers.begin(), layers.end(), closer),
                  {name, std::move(content), *score});
  }
}

std::vector<std::string> json_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (path.extension() == ".json" && !path.filename().string().starts_with('.')) {
      paths.push_back(path);
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

Lookup find_profile(const DeviceInfo& device, const std::string& user_folder) {
  Lookup lookup;
  const auto unless_damaged = [&](const std::string& name, const auto& use) {
    try {
      use();
    } catch (const std::exception& error) {
      lookup.complaints.push_back("ignoring the profile " + name + ": " + error.what());
    }
  };

  std::vector<Layer> layers;
  for (const ShippedFile& file : kShippedFiles)
    add_if_matching(layers, file.name, file.text, device);
  std::vector<Layer> user_layers;
  for (const std::string& path : json_files_in(user_folder)) {
    unless_damaged(path, [&] {
      const auto text = read_file(path, kLargestFileBytes);
      if (!text) throw std::runtime_error(error_text(errno));
      add_if_matching(user_layers, path, *text, device);
    });
  }
  layers.insert(layers.end(), user_layers.begin(), user_layers.end());

  json merged = json::object();
  for (const Layer& layer : layers) {
    unless_damaged(layer.name, [&] {
      json candidate = merged;
      candidate.merge_patch(layer.content);
      lookup.profile = read_profile(candidate);
      lookup.profile.name = layer.name;
      merged = std::move(candidate);
    });
  }
  return lookup;
}

}  // namespace offblas
