#pragma once

#include "cblas_shim/binding.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/routine_list.hpp"

// Counts and times calls without decoding them: small ones, and those without a device path.

namespace offblas {

// Every argument arrives as a whole register or stack slot, and up to three reals in registers of
// their own. So the number of arguments is all that a function needs to pass a call on.
template <std::size_t>
using Word = std::uintptr_t;

// What must be known of a routine without a device path. Positions count from zero.
struct TimedSignature {
  std::uint8_t first_size, sizes;
  std::uint8_t lwork;  // Zero if it has none.
};

// Such a call, as far as it is read.
struct TimedRequest {
  RoutineId id;
  std::span<const std::int32_t> sizes;
  bool is_query;
};

// Whether it may be counted among the small calls.
bool is_counted_as_small(const TimedRequest& request);

// Otherwise this runs, counts and logs it.
void run_without_device_path(const TimedRequest& request, const std::function<void()>& forward);

template <std::size_t kWords, class = std::make_index_sequence<kWords>>
struct Undecoded;

template <std::size_t kWords, std::size_t... I>
struct Undecoded<kWords, std::index_sequence<I...>> {
  using Function = Index (*)(Word<I>..., double, double, double);

  static Index small(Word<I>... words, double first, double second, double third) {
    const Binding& binding = *offblas_binding;
    const CountedSignature signature = binding.signature.load(std::memory_order_relaxed);
    // The sizes are among the first few arguments, and the low half serves either width.
    std::array<std::uintptr_t, 8> leading{};
    ((I < leading.size() ? leading[I % leading.size()] = words : 0), ...);
    std::uint32_t largest = 0;
    for (const std::uintptr_t word :
         std::span(leading).subspan(signature.first_size, signature.sizes)) {
      largest = std::max(largest, signature.by_address ? *std::bit_cast<const std::uint32_t*>(word)
                                                       : static_cast<std::uint32_t>(word));
    }
    return count_small(id_of(Listed{signature.routine}), largest, [&] {
      return reinterpret_cast<Function>(binding.host.routine)(words..., first, second, third);
    });
  }

  template <Listed routine, TimedSignature kSignature>
  static void timed(Word<I>... words) {
    time(id_of(routine), kSignature, words...);
  }

 private:
  template <class Forward>
  [[gnu::always_inline]] static Index count_small(RoutineId id, std::uint32_t largest_size,
                                                  Forward forward) {
    Ledger* ledger = Process::get().report().ledger();
    if (ledger == nullptr || InsideCountedCall::now()) return forward();
    const InsideCountedCall inside;
    Ledger::Sampler& sampler = ledger->sampler(id, largest_size);
    const std::uint32_t weight = ledger->count_small(id, sampler, Report::shard());
    if (weight == 0) return forward();
    // The reading before shows what the clock itself takes.
    const Nanoseconds before = nanoseconds_on(), start = nanoseconds_on();
    const Index result = forward();
    const Nanoseconds taken = nanoseconds_on() - start;
    ledger->add_sample(id, sampler, std::max<Nanoseconds>(1, taken - (start - before)), weight);
    return result;
  }

  // Inlined, or the arguments would be copied twice.
  [[gnu::always_inline]] static void time(RoutineId id, TimedSignature signature,
                                          Word<I>... words) {
    const auto routine = reinterpret_cast<void (*)(Word<I>...)>(offblas_binding->host.routine);
    const auto forward = [&] { return routine(words...), Index{0}; };
    // The low half serves either width.
    const auto integer = [all = std::array{words...}](std::size_t position) {
      return *std::bit_cast<const std::int32_t*>(all[position]);
    };
    std::array<std::int32_t, 4> sizes{};
    for (std::size_t i = 0; i < signature.sizes; ++i) sizes[i] = integer(signature.first_size + i);
    const TimedRequest request{id,
                               {sizes.data(), signature.sizes},
                               signature.lwork != 0 && integer(signature.lwork) == -1};
    if (is_counted_as_small(request)) {
      count_small(id, static_cast<std::uint32_t>(std::ranges::max(sizes)), forward);
    } else {
      const auto copy = [=] { routine(words...); };  // So that only this path stores them.
      run_without_device_path(request, std::ref(copy));
    }
  }
};

// For a call that is about to be decoded. While calls are counted, a binding's first ones all are,
// which gives the report their shapes. Then this opens a short cut to `counter`.
void count_decoded_call(CountedSignature signature, const void* counter);

// A C interface has a layout before the decoder's parameters, and Fortran the flags' lengths after.
template <class... Parameters>
void count_decoded_call(RoutineId id, bool is_fortran) {
  constexpr std::pair<int, int> kLeading = leading_flags_and_sizes<Parameters...>();
  count_decoded_call({static_cast<std::uint16_t>(id.index),
                      static_cast<std::uint8_t>(kLeading.first + (is_fortran ? 0 : 1)),
                      std::min(kLeading.second, 3), is_fortran},
                     reinterpret_cast<const void*>(&Undecoded<sizeof...(Parameters) + 4>::small));
}

}  // namespace offblas
