#include "cblas_shim/brief_calls.hpp"

#include <pthread.h>

#include "cblas_shim/process.hpp"
#include "cblas_shim/short_cut.hpp"

namespace offblas {

extern "C" {
[[gnu::used]] constinit thread_local BriefCalls offblas_brief_calls{};
}

namespace {

// A call is brief if it has at most this many multiply-adds. It then takes at most a few
// microseconds, so the sampling can treat all such calls alike.
constexpr std::uint64_t kBriefTerms = 8192;
static_assert(kBriefTerms <= kLongestUnsharedVector,
              "a brief call skips the stand-ins of serial_shares.hpp");

// A routine with fewer samples than this has been called too seldom for its counting to matter.
constexpr std::uint16_t kSamplesBeforeBriefCalls = 256;

// Whether the assembly works out the multiply-adds of this binding's calls. It does so for the BLAS
// routines with a short cut, and for vector routines whose first argument is their length.
bool has_known_terms(const Binding& binding) {
  return symbol_of(binding.stub).service == Service::blas ||
         binding.entry == offblas_to_counter_with_length;
}

void return_counters(void*) {
  if (const auto* counts = std::exchange(offblas_brief_calls.counts, nullptr))
    Process::get().report().ledger()->take_back_counters(counts);
}

// Gives the calling thread counters of its own until it ends, if any are left. A thread_local
// object could not return them, because registering its destructor takes the dynamic linker's lock.
void borrow_counters() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit pthread_key_t key{};
  static constinit bool has_key = false;
  pthread_once(&once, [] { has_key = pthread_key_create(&key, return_counters) == 0; });
  // The ledger is looked up anew, since the process may have forked during the call.
  Ledger* ledger = Process::get().report().ledger();
  if (ledger != nullptr && has_key && pthread_setspecific(key, ledger) == 0)
    offblas_brief_calls.counts = ledger->lend_counters();
}

}  // namespace

std::uint32_t take_brief_sample(Ledger& ledger, RoutineId id) {
  // A thread's first brief call of each routine is always a sample, so a forked child's ledger
  // learns the name here. That sample represents only itself.
  ledger.record_name(id);
  return offblas_brief_calls.counts[id.index] == 1 ? 1 : 1U << OFFBLAS_BRIEF_SAMPLING_BITS;
}

void consider_brief_calls(const Binding& binding, bool has_made_nested_calls) {
  if (has_made_nested_calls && !binding.makes_nested_calls) {
    binding.makes_nested_calls = true;
    binding.brief_terms = 0;
  }
  if (binding.makes_nested_calls || !has_known_terms(binding)) return;
  if (binding.samples < kSamplesBeforeBriefCalls) {
    if (++binding.samples == kSamplesBeforeBriefCalls) binding.brief_terms = kBriefTerms;
  } else if (offblas_brief_calls.counts == nullptr) {
    borrow_counters();
  }
}

}  // namespace offblas
