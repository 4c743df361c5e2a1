#include "heuristics/residency_policy.hpp"

#include "heuristics/sharing.hpp"

namespace offblas {
namespace {

// After a step that was not repaid, the next waits this many times as long. The losses of a program
// that keeps changing its matrix then grow only with the logarithm of its length.
constexpr double kBackOff = 4;

// A resident call must save at least this fraction of the call's time to be worth device memory.
constexpr double kLeastSaving = 0.1;

// The cost of a watch: a look at the process's mappings and descriptors, and changing the
// protection of the matrix's pages at this many bytes per second.
constexpr Seconds kSurveySeconds = 1e-3;
constexpr double kProtectionBytesRate = 250e9;

// A matrix is uploaded once the calls since its watch began have forgone this share of the upload's
// cost. For a gemv that is after two or three calls. An upload that turns out to be in vain costs
// only about five calls, whereas most matrices that come this far come back a hundred times.
constexpr double kShareForgoneBeforeUpload = 0.4;

// OFFBLAS_MODE=device watches a matrix at its second use and uploads it at its third.
constexpr Index kFirstRepeatedUse = 2, kForcedUploadUse = 3;

}  // namespace

Seconds resident_upload_time(const MatrixView& view, const State& state) {
  const Profile* profile = state.device != nullptr ? &state.device->profile : nullptr;
  return view.stored_bytes() *
         (1 / upload_rate(profile, state.copy_threads) + 1 / state.host.bytes_rate);
}

std::optional<ResidentGain> resident_gain(const Task& call, std::size_t operand,
                                          const MatrixView& view, const State& state,
                                          const State& state_as_it_came) {
  const Placement resident = place(with_resident(call, operand, view), state);
  if (!resident.is_whole_on(Backend::device)) return std::nullopt;
  if (state.mode == Mode::device) return ResidentGain{};
  // A device that shares the host's memory reads a copy no faster than the host reads the original.
  if (state.device != nullptr && state.device->info.shares_host_memory) return std::nullopt;

  const Seconds on_host = resident.on_host.corrected, on_device = resident.on_device.corrected;
  const Placement streamed = place(call, state_as_it_came);
  const Seconds otherwise = streamed.is_whole_on(Backend::device)
                                ? std::min(on_host, streamed.on_device.corrected)
                                : on_host;
  // A resident call is never shared with the host, whose help may be worth more than the upload.
  const bool host_could_help =
      streamed.backend == Backend::device && could_help(on_host, on_device);
  if (on_device > (1 - kLeastSaving) * otherwise || host_could_help) return std::nullopt;
  return ResidentGain{.per_call = otherwise - on_device,
                      .watching = kSurveySeconds + view.stored_bytes() / kProtectionBytesRate,
                      .uploading = resident_upload_time(view, state) + on_device - otherwise};
}

bool ReuseHistory::is_watch_due(const ResidentGain& gain, Mode mode, bool is_promised) const {
  if (uses_ < kFirstRepeatedUse) return false;
  if (is_promised) return true;
  const auto uses = static_cast<double>(uses_);
  if (uses < kBackOff * static_cast<double>(use_at_failure_)) return false;
  return mode == Mode::device || (uses >= kFirstRepeatedUse * patience_ &&
                                  uses * gain.per_call >= patience_ * gain.watching);
}

void ReuseHistory::note_watch(const ResidentGain& gain) {
  use_at_watch_ = uses_;
  // The caution that failed watches have caused says nothing about a matrix that can be watched.
  if (use_at_failure_ > 0) patience_ = 1;
  gain_ = gain;
}

void ReuseHistory::note_failed_watch() {
  use_at_failure_ = uses_;
  patience_ *= kBackOff;
}

// Only the uses since the watch began count. Before that, the few sampled elements could have
// missed a change.
bool ReuseHistory::is_upload_due(const ResidentGain& gain, Mode mode) const {
  if (mode == Mode::device) return uses_ >= kForcedUploadUse;
  const Seconds forgone = static_cast<double>(uses_ - use_at_watch_) * gain.per_call;
  const Seconds uploading = std::max(gain.uploading, measured_upload_);
  return forgone >= patience_ * kShareForgoneBeforeUpload * uploading;
}

void ReuseHistory::restart(Seconds upload) {
  const Seconds spent = gain_.watching + std::max(gain_.uploading, upload);
  const bool was_repaid =
      resident_calls_ > 0 && static_cast<double>(resident_calls_) * gain_.per_call >= spent;
  ReuseHistory next;
  if (use_at_watch_ == 0 || !was_repaid) {
    next.patience_ = use_at_watch_ == 0 ? patience_ : kBackOff * patience_;
    next.measured_upload_ = upload > 0 ? upload : measured_upload_;
  }
  *this = next;
}

}  // namespace offblas
