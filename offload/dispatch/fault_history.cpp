#include "offload/dispatch/fault_history.hpp"

namespace offblas {

FaultHistory::Record& FaultHistory::record_of(const command::Prepare& variant) {
  for (Record& record : records_) {
    if (record.variant == variant) return record;
  }
  return records_.emplace_back(Record{variant});
}

std::string FaultHistory::note_fault(FaultKind kind, const Attempt& attempt, bool had_started,
                                     Seconds now) {
  // The first fault of a running worker may be chance, so the device is tried again at once. After
  // each further fault in a row it rests four times as long, up to this step of 256 seconds.
  constexpr int kLongestStep = 5;
  const int step = std::min(faults_in_a_row_++, kLongestStep) + (had_started ? 0 : 2);
  const int rest = step == 0 ? 0 : 1 << (2 * (step - 1));
  back_off_until_ = now + rest;

  if (kind == FaultKind::out_of_memory && attempt.device_bytes > (Index{1} << 20)) {
    memory_cap_ = attempt.device_bytes / 2;
    faults_in_a_row_ = 0;
    back_off_until_ = now;
    return "later calls use smaller tiles, in " + std::to_string(*memory_cap_ >> 10) +
           " KiB; OFFBLAS_DEVICE_MEMORY sets a cap from the start";
  }
  if (attempt.variant) {
    Record& record = record_of(*attempt.variant);
    ++(kind == FaultKind::wrong_result ? record.wrong_results : record.failures_in_a_row);
    if (record.is_disabled()) {
      faults_in_a_row_ = 0;
      back_off_until_ = now;
      return describe(record.variant) + " is disabled for precision " +
             letter_of(record.variant.precision) + "; run `offblas doctor`";
    }
  }
  return "a fresh worker will be tried" +
         (rest > 0 ? " after " + std::to_string(rest) + " s" : "") +
         "; if this recurs, run `offblas doctor`";
}

void FaultHistory::note_success(const command::Prepare& variant) {
  faults_in_a_row_ = 0;
  for (Record& record : records_) {
    if (record.variant == variant) record.failures_in_a_row = 0;
  }
}

void FaultHistory::apply_to(DeviceState& device) const {
  device.limits.total = std::min(device.limits.total, memory_cap_.value_or(device.limits.total));
  for (const Record& record : records_) {
    if (!record.is_disabled() || is_made_of_commands(record.variant.program)) continue;
    if (record.variant.program == ProgramId::emulation) {
      std::erase(device.profile.emulation.kernels, record.variant.int8);
    } else {
      std::erase(device.profile.precisions[index_of(record.variant.precision)].kernels,
                 record.variant.kernel);
    }
  }
  // A LAPACK program is refused only together with the multiply variant that it was built for,
  // since the next variant may have other panel kernels.
  for (const Record& record : records_) {
    const std::size_t precision = index_of(record.variant.precision);
    const auto& kernels = device.profile.precisions[precision].kernels;
    if (record.is_disabled() && is_made_of_commands(record.variant.program) && !kernels.empty() &&
        kernels.front() == record.variant.kernel)
      device.refused_programs[precision].set(index_of(record.variant.program));
  }
}

}  // namespace offblas
