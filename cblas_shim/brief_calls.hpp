#pragma once

#include "cblas_shim/binding.hpp"
#include "offload/report/ledger.hpp"

// Counts the briefest calls for the report at almost no cost. A support vector machine or a
// convolution makes millions of BLAS calls that take ten nanoseconds each, and the C++ of
// counted_call.hpp would double their time.
//
// So offblas_to_counter in stubs.cpp counts a brief call in a few instructions, and jumps straight
// to the host's routine. It needs no atomic operation, because each thread has counters of its own.
// Only the few calls that it chooses as samples go on to counted_call.hpp, to be timed.

// One brief call in 2^this is timed. It is a macro because the assembly needs it too.
#define OFFBLAS_BRIEF_SAMPLING_BITS 8

namespace offblas {

// A thread's part in counting brief calls. The assembly reads and writes both fields.
struct BriefCalls {
  // The thread's own counters in the Ledger, by routine. While this is null, the thread's calls are
  // all counted in C++.
  std::atomic<std::uint64_t>* counts = nullptr;
  // Whether the assembly has counted the current call already, and has chosen it as a sample.
  bool is_sample = false;
};

extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local BriefCalls offblas_brief_calls;

// For a call that the assembly has chosen as a sample: returns how many calls its time represents.
std::uint32_t take_brief_sample(Ledger& ledger, RoutineId id);

// Call this after timing a small call of `binding`. After a few hundred samples, it has the
// assembly count the binding's brief calls, unless the host's routine makes BLAS calls of its own:
// a jump cannot mark those as nested, so they would be counted too. A library that made such calls
// only now and then would have some of them counted, until a sample showed one.
void consider_brief_calls(const Binding& binding, bool has_made_nested_calls);

}  // namespace offblas
