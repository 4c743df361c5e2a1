#include "tuning_db/fields.hpp"

#include <fmt/format.h>

#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// Formats a JSON value for readable_text, where `indent` is the indentation of the value's first
// line. The output is pure ASCII, so that all control characters are escaped: it may be printed to
// a terminal.
std::string indented_text(const json& value, const std::string& indent) {
  if (!value.is_structured() || value.empty())
    return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
  std::vector<std::string> entries;
  std::ptrdiff_t leading_entries = 0;
  for (const auto& item : value.items()) {
    std::string entry = value.is_object() ? indented_text(item.key(), "").append(": ") : "";
    entry += indented_text(item.value(), indent + "  ");
    const bool goes_first = item.key() == "format_version" || item.key() == "match";
    entries.insert(goes_first ? entries.begin() + leading_entries++ : entries.end(), entry);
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

// Converts the fields that floating-point and int8 multiply kernels have in common to JSON.
template <class Kernel>
json common_fields_of(const Kernel& kernel, const auto& form_names) {
  json fields{{"form", form_names.at(static_cast<std::size_t>(kernel.form))}};
  for (const auto& [key, member] : kKernelSizeFields<Kernel>) fields[key] = kernel.*member;
  return fields;
}

}  // namespace

json fields_of(const KernelParameters& kernel) {
  json fields = common_fields_of(kernel, kKernelFormNames);
  if (kernel.form == KernelForm::portable) fields["vector_width"] = kernel.vector_width;
  if (kernel.form == KernelForm::matrix_unit) fields["fragment_rows"] = kernel.fragment_rows;
  if (kernel.cells > 1) fields["pieces"] = kernel.cells;
  return fields;
}

json fields_of(const Int8Kernel& kernel) {
  json fields = common_fields_of(kernel, kInt8FormNames);
  fields["subgroup_size"] = kernel.subgroup_size;
  return fields;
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

json tunable_fields_of(const PipelineParameters& pipeline) {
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

std::string readable_text(const json& document) { return indented_text(document, "") + "\n"; }

}  // namespace offblas
