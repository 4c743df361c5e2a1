#include "tuner/journal.hpp"

#include "kernels/source.hpp"
#include "offload/transport/device_fault.hpp"
#include "system/files.hpp"
#include "system/text.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/format.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// Names the journal's file after the device and a hash of the multiply kernels' sources, since
// results for other sources say nothing about the present ones.
DatabaseEntry journal_entry(const DeviceInfo& device) {
  const std::string sources =
      program_source({.form = KernelForm::portable}) +
      program_source({.form = KernelForm::matrix_unit}) +
      program_source({.form = KernelForm::matrix_unit, .cells = 3}) +
      program_source({.form = KernelForm::matrix_unit, .fragment_rows = 64, .cells = 3}) +
      program_source({.form = KernelForm::mfma});
  return entry_for(fingerprint(sources).substr(0, 8), device);
}

}  // namespace

Journal::Journal(const std::string& database_folder, const DeviceInfo& device, bool resumes)
    : folder_(journal_folder(database_folder)), entry_(journal_entry(device)) {
  const json document = stored(folder_, entry_);
  try {
    // A journal that has grown to half of the file size limit is cleared, so that a full file never
    // stops the tuner.
    if (resumes && readable_text(document).size() < kLargestFileBytes / 2) {
      const json chapters = document.value("chapters", json::object());
      for (const auto& [chapter, findings] : chapters.items()) {
        for (const auto& [candidate, fields] : findings.items()) {
          // Forget candidates that missed a deadline, so that they are tried again. The cause may
          // have been a short time budget or a busy machine.
          if (fields.value("failure", "").find(kStalledMessage) != std::string::npos) continue;
          chapters_[chapter][candidate] = {fields.contains("kernel")
                                               ? std::optional(read_kernel(fields["kernel"]))
                                               : std::nullopt,
                                           fields.value("score", 0.0), fields.value("failure", "")};
        }
      }
      return;
    }
  } catch (const std::exception&) {
    chapters_.clear();  // The file is malformed, as after an edit by hand. Begin afresh.
  }
  store(folder_, entry_, {{"chapters", nullptr}});
}

void Journal::record(const std::string& chapter, const std::string& candidate,
                     const Finding& finding) {
  chapters_[chapter][candidate] = finding;
  json fields{{"score", finding.score}, {"failure", finding.failure}};
  if (finding.kernel) fields["kernel"] = fields_of(*finding.kernel);
  json patch;
  patch["chapters"][chapter][candidate] = fields;
  store(folder_, entry_, patch);
}

}  // namespace offblas
