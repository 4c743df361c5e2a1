#include "cblas_shim/vector_calls.hpp"

#include "cblas_shim/counted_call.hpp"
#include "cblas_shim/stubs.hpp"

namespace offblas {
namespace {

// The first two floating-point result registers, which hold any real or complex result unchanged.
struct FloatingResult {
  double first, second;
};

// The most integer and pointer arguments that a routine has: rot's in level 1, and gbmv's
// otherwise.
constexpr std::size_t kLevel1Words = 7, kBandedWords = 14;

#define OFFBLAS_INDEX(name, ...) RoutineIndex::name,
constexpr std::array kBandedRoutines{OFFBLAS_BANDED(OFFBLAS_INDEX)};

}  // namespace

bool prepare_to_count_vector_calls(const Binding& binding) {
  const Symbol& symbol = symbol_of(binding.stub);
  if (symbol.service != Service::forwards && symbol.service != Service::supplies) return false;
  if (binding.counter != nullptr) return true;
  const SymbolName name(symbol.name);
  // CBLAS calls a complex dot product zdotu_sub, for example.
  const std::string routine = name.routine.substr(0, name.routine.find("_sub"));
  const auto* found = std::ranges::find(kRoutineNames, routine);
  if (found == kRoutineNames.end()) return false;
  const auto index = static_cast<RoutineIndex>(found - kRoutineNames.begin());

  // The arguments before the first size: a pointer for the result, or else a layout and options.
  int first_size = 0;
  const void* counter = nullptr;
  if (std::ranges::find(kBandedRoutines, index) != kBandedRoutines.end()) {
    const bool is_triangular = routine[1] == 't';
    first_size = (name.is_cblas ? 1 : 0) + (is_triangular ? 3 : 1);
    counter = reinterpret_cast<const void*>(&UndecodedCall<kBandedWords>::vector_entry<Index>);
  } else {
    using Level1 = UndecodedCall<kLevel1Words>;
    const bool is_complex_dot = routine.ends_with("dotu") || routine.ends_with("dotc");
    const bool takes_result_first =
        is_complex_dot && !name.is_cblas && binding.host.abi.returns_by_pointer;
    first_size = takes_result_first ? 1 : 0;
    counter = takes_result_first || routine.ends_with("amax")
                  ? reinterpret_cast<const void*>(&Level1::vector_entry<Index>)
                  : reinterpret_cast<const void*>(&Level1::vector_entry<FloatingResult>);
  }
  binding.signature = {.routine = static_cast<std::uint16_t>(index),
                       .first_size = static_cast<std::uint8_t>(first_size),
                       .sizes = 1,
                       .by_address = !name.is_cblas,
                       .lwork = 0};
  binding.counter = counter;
  return true;
}

}  // namespace offblas
