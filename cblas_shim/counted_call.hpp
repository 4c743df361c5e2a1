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
    return count_small(id_of(Listed{binding.routine.load(std::memory_order_relaxed)}), [&] {
      return reinterpret_cast<Function>(binding.host.routine)(words..., first, second, third);
    });
  }

  template <Listed routine, TimedSignature kSignature>
  static void timed(Word<I>... words) {
    time(id_of(routine), kSignature, words...);
  }

 private:
  template <class Forward>
  [[gnu::always_inline]] static Index count_small(RoutineId id, Forward forward) {
    Ledger* ledger = Process::get().report().ledger();
    if (ledger == nullptr || InsideCountedCall::now()) return forward();
    const InsideCountedCall inside;
    const std::uint32_t weight = ledger->count_small(id, Report::shard());
    if (weight == 0) return forward();
    // The reading before shows what the clock itself takes.
    const Nanoseconds before = nanoseconds_on(), start = nanoseconds_on();
    const Index result = forward();
    const Nanoseconds taken = nanoseconds_on() - start;
    ledger->add_sample(id.index, std::max<Nanoseconds>(1, taken - (start - before)), weight);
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
    std::array<std::int32_t, 3> sizes{};
    for (std::size_t i = 0; i < signature.sizes; ++i) sizes[i] = integer(signature.first_size + i);
    const TimedRequest request{id,
                               {sizes.data(), signature.sizes},
                               signature.lwork != 0 && integer(signature.lwork) == -1};
    if (is_counted_as_small(request)) {
      count_small(id, forward);
    } else {
      const auto copy = [=] { routine(words...); };  // So that only this path stores them.
      run_without_device_path(request, std::ref(copy));
    }
  }
};

// For a call that is about to be decoded. While calls are counted, a binding's first ones all are,
// which gives the report their shapes. Then this opens a short cut to `counter`.
void count_decoded_call(RoutineId id, const void* counter);

// The lengths of a Fortran call's flags, or a layout, come on top of the decoder's parameters.
template <std::size_t kParameters>
void count_decoded_call(RoutineId id) {
  count_decoded_call(id, reinterpret_cast<const void*>(&Undecoded<kParameters + 4>::small));
}

}  // namespace offblas
