#include "tuning_db/fields.hpp"

#include <fmt/format.h>

namespace offblas {
namespace {

using nlohmann::json;

// In ASCII, which escapes all control characters: the text may go to a terminal.
std::string text_at(const json& value, const std::string& indent) {
  if (!value.is_structured() || value.empty())
    return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
  std::vector<std::string> entries;
  std::ptrdiff_t leading = 0;
  for (const auto& item : value.items()) {
    std::string entry = value.is_object() ? text_at(item.key(), "").append(": ") : "";
    entry += text_at(item.value(), indent + "  ");
    const bool leads = item.key() == "format_version" || item.key() == "match";
    entries.insert(leads ? entries.begin() + leading++ : entries.end(), entry);
  }
  const char* brackets = value.is_object() ? "{}" : "[]";
  if (std::none_of(value.begin(), value.end(),
                   [](const json& inner) { return inner.is_structured(); })) {
    return fmt::format("{}{}{}", brackets[0], fmt::join(entries, ", "), brackets[1]);
  }
  const std::string separator = ",\n  " + indent;
  return fmt::format("{}\n  {}{}\n{}{}", brackets[0], indent, fmt::join(entries, separator), indent,
                     brackets[1]);
}

}  // namespace

json fields_of(const KernelParameters& kernel) {
  json fields{{"form", kKernelFormNames.at(static_cast<std::size_t>(kernel.form))},
              {"tile_m", kernel.tile_m},
              {"tile_n", kernel.tile_n},
              {"tile_k", kernel.tile_k},
              {"item_m", kernel.item_m},
              {"item_n", kernel.item_n},
              {"stages", kernel.stages}};
  if (kernel.form == KernelForm::portable) fields["vector_width"] = kernel.vector_width;
  if (kernel.form == KernelForm::matrix_unit) fields["fragment_rows"] = kernel.fragment_rows;
  if (kernel.cells > 1) fields["pieces"] = kernel.cells;
  return fields;
}

json fields_of(const Int8Kernel& kernel) {
  return {{"form", kInt8FormNames.at(static_cast<std::size_t>(kernel.form))},
          {"tile_m", kernel.tile_m},
          {"tile_n", kernel.tile_n},
          {"tile_k", kernel.tile_k},
          {"item_m", kernel.item_m},
          {"item_n", kernel.item_n},
          {"stages", kernel.stages},
          {"subgroup_size", kernel.subgroup_size}};
}

json fields_of(const EmulationProfile& emulation) {
  json kernels = json::array();
  for (const Int8Kernel& kernel : emulation.kernels) kernels.push_back(fields_of(kernel));
  return {{"gflops_per_compute_unit", rounded(emulation.flops_per_compute_unit / 1e9)},
          {"half_rate_size", rounded(emulation.half_rate_size)},
          {"kernels", kernels}};
}

json fields_of(const HostSpeed& host) {
  json fields{{"gb_per_s", rounded(host.bytes_rate / 1e9)},
              {"call_microseconds", rounded(host.call_seconds * 1e6)}};
  for (const Precision precision : kPrecisions) {
    fields["gflops"][std::string{letter_of(precision)}] =
        rounded(host.flops_rate[index_of(precision)] / 1e9);
  }
  for (std::size_t family = 0; family < kFamilyNames.size(); ++family) {
    for (std::size_t aspect = 0; aspect < kAspectNames.size(); ++aspect) {
      const double factor = host.slowdown[family][aspect];
      if (factor > 0)
        fields["slowdown"][kFamilyNames[family]][kAspectNames[aspect]] = rounded(factor);
    }
  }
  return fields;
}

json speed_fields_of(const PipelineParameters& pipeline) {
  return {{"ring_mib", pipeline.ring_bytes >> 20},
          {"piece_kib", pipeline.chunk_bytes >> 10},
          {"transfer_kib", pipeline.transfer_bytes >> 10},
          {"run_bytes", pipeline.run_bytes},
          {"direct", pipeline.is_direct},
          {"most_lanes", pipeline.max_copy_threads},
          {"compute_queues", pipeline.compute_queues},
          {"spin_microseconds", pipeline.spin_microseconds}};
}

double rounded(double value) {
  return json::parse(fmt::format("{:.4g}", std::clamp(value, 1e-6, 1e9)));
}

std::string readable_text(const json& document) { return text_at(document, "") + "\n"; }

}  // namespace offblas
