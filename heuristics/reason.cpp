#include "heuristics/reason.hpp"

#include <algorithm>
#include <array>

namespace offblas {
namespace {

struct ReasonTexts {
  const char *name, *description, *remedy;
};

#define OFFBLAS_REASON_TEXTS(name, description, remedy) ReasonTexts{#name, description, remedy},
constexpr std::array kReasonTexts{OFFBLAS_REASONS(OFFBLAS_REASON_TEXTS)};

// Returns empty texts for a value outside the enum. A Reason may have been read from another
// process's memory-mapped call counters, which can hold anything.
ReasonTexts texts_of(Reason reason) {
  const auto index = static_cast<std::size_t>(reason);
  return index < kReasonTexts.size() ? kReasonTexts[index] : ReasonTexts{"", "", ""};
}

}  // namespace

const char* name_of(Reason reason) { return texts_of(reason).name; }
const char* describe(Reason reason) { return texts_of(reason).description; }
const char* remedy_for(Reason reason) { return texts_of(reason).remedy; }

std::optional<Reason> reason_named(std::string_view name) {
  const auto* found = std::ranges::find(kReasonTexts, name, &ReasonTexts::name);
  if (found == kReasonTexts.end()) return std::nullopt;
  return static_cast<Reason>(found - kReasonTexts.begin());
}

}  // namespace offblas
