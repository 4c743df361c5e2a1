#pragma once

#include <bit>
#include <ctime>
#include <span>
#include <string>

#include "heuristics/reason.hpp"
#include "offload/report/bins.hpp"
#include "problem/arguments.hpp"
#include "problem/work.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// A routine in one precision, as the report and the log know it.
struct RoutineId {
  static constexpr std::size_t kLimit = 512;

  std::size_t index;
  const char* name;
};

// Whole numbers raise no floating-point flag in the caller's thread.
using Nanoseconds = std::int64_t;

inline Nanoseconds nanoseconds_on(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// One call that has ended.
struct CallRecord {
  RoutineId id;
  std::optional<Reason> on_host_for{};  // Nothing if the device delivered a part of it.
  Nanoseconds taken = 0, saved = 0;
  bool was_emulated = false;
  LeadingArguments leading{};
  std::span<const Work> work{};
};

// What ran where in one process. It holds no pointer and takes no lock, so it can live in a file
// that outlasts the process, however that ends. It starts as zeros.
class Ledger {
 public:
  // Threads count in shards of their own, as far as these go round.
  static constexpr std::size_t kShards = 16;

  void begin(Nanoseconds started, std::optional<int> rank, std::string_view trace_file);
  bool has_begun() const;  // And by this version of offblas.

  void add(const CallRecord& call);  // For a large call, it may raise floating-point flags.
  void add_device(std::size_t index, std::string_view name);
  void add_fault() { ++faults_; }

  // Chooses the small calls to time, among those of one routine whose largest sizes are alike.
  // Reading the clock could take as long as such a call, so only a random sample is timed.
  struct Sampler {
    std::atomic<std::uint32_t> typical;  // Nanoseconds.
    std::atomic<std::uint16_t> samples, mask;
  };
  Sampler& sampler(RoutineId id, std::uint32_t largest_size) {
    return samplers_[id.index]
                    [std::min<std::size_t>(std::bit_width(largest_size), kSizeClasses - 1)];
  }

  // Returns how many calls this one's time is to stand for, or zero.
  std::uint32_t count_small(RoutineId id, const Sampler& sampler, std::size_t shard) {
    const std::uint64_t count =
        small_calls_[shard][id.index].fetch_add(1, std::memory_order_relaxed);
    if (count == 0) name(id);
    const std::uint32_t mask = sampler.mask.load(std::memory_order_relaxed);
    // The bits are mixed, since programs repeat their calls in patterns.
    std::uint64_t bits = count * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return (bits >> 40 & mask) == 0 ? mask + 1 : 0;
  }
  void add_sample(RoutineId id, Sampler& sampler, Nanoseconds taken, std::uint32_t weight);

  // A call is under way, or no longer. One that the process's end cuts short still counts.
  void open_call(std::size_t shard, RoutineId id, Nanoseconds start);
  void close_call(std::size_t shard) { open_calls_[shard].start = 0; }

  // A line of JSON on the time up to `end`, or nothing if there were no calls. Calls that are under
  // way count as cut short: all of them, or only that of one shard.
  std::string line(Nanoseconds end, std::optional<std::size_t> only_shard = {}) const;

 private:
  static constexpr std::size_t kSizeClasses = 8;

  template <class T>
  using Counter = std::atomic<T>;

  struct Tally {
    Counter<bool> is_named;
    FixedText<23> name;
    Counter<Index> device_calls, host_calls, emulated_calls;
    Counter<Nanoseconds> on_device, on_host, saved, sampled;
  };
  struct Cause {
    Counter<Index> calls;
    Counter<Nanoseconds> time;
  };
  // These two have a bin for each power of two of each size, with the sizes of its first call.
  struct Shape {
    std::array<Index, 3> sizes;
    Counter<Index> calls;
  };
  struct Size {
    LeadingArguments leading;
    Counter<Index> calls;
    Counter<double> flops;
    Counter<Nanoseconds> host_time;  // As predicted, for the device's calls.
  };
  struct alignas(64) OpenCall {
    Counter<std::size_t> routine;
    Counter<Nanoseconds> start;
  };

  friend class LedgerLine;

  void name(RoutineId id);

  Counter<std::uint64_t> format_;
  int process_;
  int rank_;  // Negative without MPI.
  Nanoseconds started_;
  FixedText<64> node_;
  FixedText<1024> trace_file_;
  std::array<FixedText<128>, 8> device_names_;
  Counter<std::size_t> devices_named_;
  Counter<std::uint64_t> device_indices_, faults_;  // A bit for each device.

  std::array<Tally, RoutineId::kLimit> tallies_;
  Bins<Cause, 512> causes_;
  Bins<Shape, 1024> shapes_;
  Bins<Size, 512> sizes_;
  std::array<OpenCall, kShards> open_calls_;
  std::array<std::array<Counter<std::uint64_t>, RoutineId::kLimit>, kShards> small_calls_;
  std::array<std::array<Sampler, kSizeClasses>, RoutineId::kLimit> samplers_;
};

}  // namespace offblas
