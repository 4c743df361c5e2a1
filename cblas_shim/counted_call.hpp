#pragma once

#include "cblas_shim/binding.hpp"
#include "cblas_shim/brief_calls.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/routine_list.hpp"

// Counts and times, for the report, calls whose arguments are never decoded: calls too small for a
// GPU, calls of vector routines, and calls of LAPACK routines that offblas has no GPU
// implementation of.

namespace offblas {

// One integer or pointer argument. The ABI gives each a whole register or stack slot, and passes
// floating-point arguments (three at most here) in separate registers. A function can therefore
// forward any BLAS call if it knows only the number of arguments.
template <std::size_t>
using Word = std::uintptr_t;

// Notes for the report who has made the current call, unless it is nested in another. This must be
// inlined into the function to which the stub has jumped, so that the return address is the
// caller's.
[[gnu::always_inline]] inline void note_origin(const Resolution* host) {
  if (!InsideCountedCall::now() && !InsideHostBlas::now())
    current_origin = {__builtin_return_address(0), host};
}

// Says where to find the sizes among the arguments of a LAPACK routine that is timed but never
// offloaded.
struct TimedSignature {
  // The zero-based position of the first size argument, and how many size arguments follow in a
  // row.
  std::uint8_t first_size, sizes;
  // The zero-based position of the `lwork` argument, or zero if the routine has none.
  std::uint8_t lwork;
};

// All that is read from a call of a LAPACK routine that is timed but never offloaded.
struct TimedRequest {
  RoutineId id;
  std::span<const std::int32_t> sizes;
  // True for a workspace query, which is a call with lwork = -1.
  bool is_query;
};

// Whether the call may take the cheap way of counting, which times only a sample of calls. That
// needs small sizes, reporting on, per-call logging off, and some earlier calls counted in full.
bool is_counted_as_small(const TimedRequest& request);

// Runs a LAPACK call that has no GPU implementation by calling `forward`, and times, counts and
// logs it individually.
void run_host_only_routine(const TimedRequest& request, const std::function<void()>& forward);

// Entry points that count a call of up to kWords integer or pointer arguments, and forward it to
// the host's routine without knowing the arguments' types.
template <std::size_t kWords, class = std::make_index_sequence<kWords>>
struct UndecodedCall;

template <std::size_t kWords, std::size_t... I>
struct UndecodedCall<kWords, std::index_sequence<I...>> {
  // Counts and forwards a call that the assembly has found too small for a GPU. `first`, `second`
  // and `third` preserve the floating-point argument registers.
  static Index small_entry(Word<I>... words, double first, double second, double third) {
    const Binding& binding = *offblas_binding;
    const CountedSignature signature = binding.signature.load(std::memory_order_relaxed);
    const RoutineId id = id_of(RoutineIndex{signature.routine});
    const auto forward = [&] {
      return call<Index>(binding.host.routine, words..., first, second, third);
    };
    constexpr auto kQuery = static_cast<std::uint32_t>(-1);
    if (signature.lwork == 0 ||
        integer_in(signature, std::array{words...}[signature.lwork]) != kQuery)
      return count_small(id, largest_size(signature, words...), offblas_brief_calls.is_sample,
                         forward);
    if (Ledger* ledger = ledger_for_outermost_call()) ledger->add_query(id);
    return forward();
  }

  // Counts and forwards a call of a vector routine, whose result is in the registers of a `Result`.
  template <class Result>
  static Result vector_entry(Word<I>... words, double first, double second, double third) {
    const Binding& binding = *offblas_binding;
    const CountedSignature signature = binding.signature.load(std::memory_order_relaxed);
    // A vector's time grows with its length as a matrix's does with the cube of its order, so the
    // cube root of the length picks the sampler.
    const std::uint32_t order = (1U << std::bit_width(largest_size(signature, words...)) / 3) - 1;
    return count_small(
        id_of(RoutineIndex{signature.routine}), order, offblas_brief_calls.is_sample,
        [&] { return call<Result>(binding.vector_routine, words..., first, second, third); });
  }

  // The entry point of a LAPACK routine that is timed for the report but never offloaded.
  template <RoutineIndex routine, TimedSignature kSignature>
  static void timed_entry(Word<I>... words) {
    time_and_forward(id_of(routine), kSignature, words...);
  }

 private:
  template <class Result>
  [[gnu::always_inline]] static Result call(const void* routine, Word<I>... words, double first,
                                            double second, double third) {
    return std::bit_cast<Result (*)(Word<I>..., double, double, double)>(routine)(words..., first,
                                                                                  second, third);
  }

  // Reads the low 32 bits of an integer argument, which works for both 32-bit and 64-bit integers.
  static std::uint32_t integer_in(CountedSignature signature, std::uintptr_t word) {
    return signature.by_address ? *std::bit_cast<const std::uint32_t*>(word)
                                : static_cast<std::uint32_t>(word);
  }

  // The largest of a call's size arguments, which are among the first eight.
  [[gnu::always_inline]] static std::uint32_t largest_size(CountedSignature signature,
                                                           Word<I>... words) {
    std::array<std::uintptr_t, 8> leading{};
    ((I < leading.size() ? leading[I % leading.size()] = words : 0), ...);
    std::uint32_t largest = 0;
    for (const std::uintptr_t word :
         std::span(leading).subspan(signature.first_size, signature.sizes))
      largest = std::max(largest, integer_in(signature, word));
    return largest;
  }

  // Returns null if nothing is counted, or if the call is nested in another and so a part of that.
  [[gnu::always_inline]] static Ledger* ledger_for_outermost_call() {
    return InsideCountedCall::now() || InsideHostBlas::now() ? nullptr
                                                             : Process::get().report().ledger();
  }

  // Runs a call through `forward`, counts it, and times it if the sampler picks it. If
  // `is_brief_sample`, the assembly has counted and picked it already. Inlining is forced, as in
  // note_origin.
  template <class Forward>
  [[gnu::always_inline]] static std::invoke_result_t<Forward> count_small(RoutineId id,
                                                                          std::uint32_t size,
                                                                          bool is_brief_sample,
                                                                          Forward forward) {
    Ledger* ledger = ledger_for_outermost_call();
    if (ledger == nullptr) return forward();
    const InsideCountedCall inside;
    Ledger::Sampler& sampler = ledger->sampler(id, size);
    const std::uint32_t weight = is_brief_sample
                                     ? take_brief_sample(*ledger, id)
                                     : ledger->count_small(id, sampler, Report::shard());
    if (weight == 0) return forward();
    const Binding* binding = offblas_binding;
    // The clock is read twice in a row to measure its own overhead, which is subtracted below.
    const Nanoseconds before = nanoseconds_on(), start = nanoseconds_on();
    const auto result = forward();
    const Nanoseconds taken = nanoseconds_on() - start;
    ledger->add_sample(id, sampler, std::max<Nanoseconds>(1, taken - (start - before)), weight,
                       __builtin_return_address(0));
    // A nested call overwrites offblas_binding, so a changed value shows that there was one.
    consider_brief_calls(*binding, /*has_made_nested_calls=*/offblas_binding != binding);
    return result;
  }

  // Reads the sizes of a Fortran call, then forwards and counts it. Inlining is forced because the
  // stack arguments would otherwise be copied twice.
  [[gnu::always_inline]] static void time_and_forward(RoutineId id, TimedSignature signature,
                                                      Word<I>... words) {
    const auto routine = reinterpret_cast<void (*)(Word<I>...)>(offblas_binding->host.routine);
    const auto forward = [&] { return routine(words...), Index{0}; };
    // Reads an integer argument. Its low 32 bits are right for both 32-bit and 64-bit integers.
    const auto integer = [all = std::array{words...}](std::size_t position) {
      return *std::bit_cast<const std::int32_t*>(all[position]);
    };
    std::array<std::int32_t, 4> sizes{};
    for (std::size_t i = 0; i < signature.sizes; ++i) sizes[i] = integer(signature.first_size + i);
    const TimedRequest request{id,
                               {sizes.data(), signature.sizes},
                               signature.lwork != 0 && integer(signature.lwork) == -1};
    if (is_counted_as_small(request)) {
      count_small(id, static_cast<std::uint32_t>(std::ranges::max(sizes)),
                  /*is_brief_sample=*/false, forward);
    } else {
      // This lambda captures the arguments by value, so that they are spilled to memory only on
      // this slow path.
      const auto copy = [=] { routine(words...); };
      note_origin(/*host=*/nullptr);
      run_host_only_routine(request, std::ref(copy));
    }
  }
};

// Notes that the current binding is about to decode a call. While reporting is on, a binding's
// first few hundred calls are all decoded, so that the report has a sample of their shapes. After
// that, this function routes small calls to `counter`, which counts them without decoding.
void count_decoded_call(CountedSignature signature, const void* counter);

// Derives the signature and the counting function from a decoder's parameter types. A C interface
// has an extra layout argument in front, which shifts the sizes by one. Fortran appends up to four
// hidden string lengths, hence the four extra words. `lwork` is as in CountedSignature.
template <class... Parameters>
void count_decoded_call(RoutineId id, bool is_fortran, std::ptrdiff_t lwork = 0) {
  constexpr std::pair<int, int> kLeading = leading_flags_and_sizes<Parameters...>();
  count_decoded_call(
      {.routine = static_cast<std::uint16_t>(id.index),
       .first_size = static_cast<std::uint8_t>(kLeading.first + (is_fortran ? 0 : 1)),
       .sizes = std::min(kLeading.second, 3),
       .by_address = is_fortran,
       .lwork = static_cast<std::uint8_t>(lwork)},
      reinterpret_cast<const void*>(&UndecodedCall<sizeof...(Parameters) + 4>::small_entry));
}

}  // namespace offblas
