#pragma once

#include <bit>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "heuristics/reason.hpp"
#include "offload/report/call_origins.hpp"
#include "problem/arguments.hpp"
#include "problem/work.hpp"
#include "system/write_watch/obstacles.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// What a call has made of a large operand that earlier calls had passed too.
struct Reuse {
  // How many calls in a row, this one included, seem to have passed the operand unchanged.
  Index uses = 0;
  bool was_resident = false;  // Whether the device read the operand from a copy that it keeps.
  // If a copy would have paid, but the caller's memory cannot be watched: why, and the time that
  // the call is predicted to have lost.
  std::optional<WatchObstacle> obstacle{};
  Nanoseconds forgone_nanoseconds = 0;
};

// Describes one finished BLAS or LAPACK call, to be added to the process's statistics.
struct CallRecord {
  RoutineId id;
  // Why the call ran on the host. It is empty if the GPU computed at least part of the result.
  std::optional<Reason> host_reason{};
  // The call's duration, and for a GPU call the host's predicted duration minus the real one.
  Nanoseconds taken = 0, saved = 0;
  // Whether a matrix multiply of the call was emulated on the GPU's int8 units.
  bool was_emulated = false;
  // Whether the host computed the call by offblas's blocked form, in place of its own routine.
  bool was_blocked = false;

  Reuse reuse{};
  // The flags and sizes with which the call's argument list begins.
  LeadingArguments leading{};
  // The dimensions and flops of each step of the call.
  std::span<const Work> work{};
  CallOrigin origin{};
};

// The call statistics of one process: which routines ran on the GPU or the host, why, and for how
// long. A Ledger holds no pointers and takes no locks, so it can live in a memory-mapped file that
// `offblas run` reads even after the process was killed. Its memory must start as zeros.
class Ledger {
 public:
  // The busiest counters exist in this many copies (shards), so that threads do not contend for a
  // cache line. With more threads than shards, some threads share one.
  static constexpr std::size_t kShards = 16;

  // Records the process's identity, start time and MPI rank, and marks the ledger as valid.
  void begin(Nanoseconds started, std::optional<int> rank, std::string_view trace_file);
  // Whether `begin` has been called, by a build of offblas with the same size of Ledger.
  bool has_begun() const;

  // Copies the routine's name into the ledger at its first call, for a reader in another process.
  void record_name(RoutineId id);

  // Adds a finished call to the statistics. For a large call this does floating-point arithmetic,
  // which may raise exception flags in the calling thread.
  void add(const CallRecord& call);
  // Counts a LAPACK workspace query. It computes nothing, so it is not among the routine's calls.
  void add_query(RoutineId id);
  // Records that the process has opened the device with this index in `offblas devices`.
  void add_device(std::size_t index, std::string_view name);
  // Counts a device failure or a result that failed verification.
  void add_fault() { ++faults_; }

  // Decides which small calls to time, for one routine and one power-of-two class of sizes. Reading
  // the clock can take as long as such a call, so only a pseudo-random sample is timed.
  struct Sampler {
    // A moving average of the duration of the timed calls, in nanoseconds.
    std::atomic<std::uint32_t> typical;
    // How many calls have been timed (up to a cap), and the sampling period minus one: on average
    // one call in mask + 1 is timed, which is a power of two.
    std::atomic<std::uint16_t> samples, mask;
  };
  // Returns the sampler for a routine's small calls whose largest dimension is about
  // `largest_size`.
  Sampler& sampler(RoutineId id, std::uint32_t largest_size) {
    return samplers_[id.index]
                    [std::min<std::size_t>(std::bit_width(largest_size), kSizeClasses - 1)];
  }

  // Counts one small call. Returns zero if the call is not to be timed. Otherwise returns the
  // sample's weight for add_sample: the number of calls that its duration represents.
  std::uint32_t count_small(RoutineId id, const Sampler& sampler, std::size_t shard) {
    const std::uint64_t count =
        small_calls_[shard][id.index].fetch_add(1, std::memory_order_relaxed);
    if (count == 0) record_name(id);
    const std::uint32_t mask = sampler.mask.load(std::memory_order_relaxed);
    // Hash the call count instead of timing every n-th call, which could fall in step with a
    // repeating pattern of calls in the program.
    std::uint64_t bits = count * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return (bits >> 40 & mask) == 0 ? mask + 1 : 0;
  }
  // Lends counters of small calls, by routine, that the calling thread alone may increase, and so
  // without atomic operations. Returns null if all are lent. They keep their counts when they are
  // taken back, and the next thread adds to those.
  std::atomic<std::uint64_t>* lend_counters();
  void take_back_counters(const std::atomic<std::uint64_t>* counters);
  // Adds the duration of a timed small call, which represents `weight` calls, to the routine's
  // total and to that of its caller, and adapts the sampling period.
  void add_sample(RoutineId id, Sampler& sampler, Nanoseconds taken, std::uint32_t weight,
                  const void* return_address);

  // Mark the start and the end of a thread's current call, so that a call still appears in the
  // report, as unfinished, if the process dies during it, and so that the report can say how much
  // the calls of different threads overlapped.
  void open_call(std::size_t shard, RoutineId id, Nanoseconds start);
  void close_call(std::size_t shard);

  // Returns the statistics up to time `end` as one line of JSON, or an empty string if there were
  // no calls. Calls in progress count as unfinished: those of all threads, or only that of
  // `only_shard`.
  std::string line(Nanoseconds end, std::optional<std::size_t> only_shard = {}) const;

 private:
  // Small calls are sampled separately by the bit width of their largest dimension, in this many
  // classes.
  static constexpr std::size_t kSizeClasses = 8;
  static constexpr std::size_t kThreadsWithOwnCounters = 32;

  // A count of calls, and their total duration.
  struct CallCounter {
    std::atomic<Index> calls;
    std::atomic<Nanoseconds> time;

    void add(Nanoseconds taken) { ++calls, time += taken; }
  };
  // The totals of one routine. `on_host` leaves out the small calls that were counted without
  // decoding, whose time is estimated from samples in `sampled`.
  struct RoutineTotals {
    std::atomic<bool> is_named;
    bool is_vector_routine;
    FixedText<22> name;
    CallCounter on_device, on_host;
    std::atomic<Index> emulated_calls, resident_calls, blocked_calls, queries;
    std::atomic<Nanoseconds> saved, sampled, unwatched;
  };
  // A histogram bin for a routine's matrix products whose m, n and k each lie between the same
  // powers of two. `sizes` holds the m, n and k of the first product in the bin.
  struct ShapeBin {
    std::array<Index, 3> sizes;
    std::atomic<Index> calls;
  };
  // A histogram bin for a routine's large calls whose size arguments each lie between the same
  // powers of two. `leading` holds the flags and sizes of the first call in the bin. A routine of
  // several stages has separate bins for different flags, which may leave out a whole stage.
  struct SizeBin {
    LeadingArguments leading;
    std::atomic<Index> calls;
    // The calls that passed a matrix unchanged for at least the third time, and the number of such
    // matrices. An estimate for another GPU takes those as resident.
    std::atomic<Index> repeated_calls, repeated_matrices;
    std::atomic<double> flops;
    // The calls' time on the host: measured for calls that ran there, and predicted for GPU calls.
    std::atomic<Nanoseconds> host_time;
  };
  // A thread's call in progress, on a cache line of its own. `start` is zero if there is none.
  struct alignas(64) OpenCall {
    std::atomic<std::size_t> routine;
    std::atomic<Nanoseconds> start;
  };

  // The JSON fields of one routine, and those of the process as a whole, for `line`. docs/report.md
  // describes them.
  nlohmann::ordered_json routine_fields(std::size_t routine, Nanoseconds end,
                                        std::optional<std::size_t> only_shard) const;
  nlohmann::ordered_json process_fields(Nanoseconds end) const;
  // A routine's two histograms as JSON lists. Shapes are in descending order of calls * m * n * k.
  nlohmann::ordered_json shapes_of(std::size_t routine) const;
  nlohmann::ordered_json sizes_of(std::size_t routine) const;

  // Zero until `begin` sets it to sizeof(Ledger), which serves as the file format's version.
  std::atomic<std::uint64_t> format_;
  int pid_;
  // The process's MPI rank, or -1 if it is not part of an MPI job.
  int rank_;
  Nanoseconds started_;
  FixedText<64> node_;
  FixedText<128> program_;
  FixedText<1024> trace_file_;
  std::array<FixedText<128>, 8> device_names_;
  std::atomic<std::size_t> devices_named_;
  // A bit mask of the devices that were opened, and the number of device faults.
  std::atomic<std::uint64_t> device_indices_, faults_;

  std::array<RoutineTotals, RoutineId::kLimit> tallies_;
  // The calls that stayed on the host, by routine and Reason.
  Bins<CallCounter, 512> reasons_;
  Bins<ShapeBin, 1024> shapes_;
  Bins<SizeBin, 512> sizes_;
  CallOrigins origins_;
  std::array<OpenCall, kShards> open_calls_;
  // The number of open calls, and the integral over time of how many were open beyond the first.
  // Each further call subtracts its start and adds its end, so threads may update it in any order.
  std::atomic<int> calls_in_flight_;
  std::atomic<Nanoseconds> overlapped_;
  // The number of small calls that were counted without decoding, by routine: first for each
  // shard, and then for each thread that has counters of its own.
  std::array<std::array<std::atomic<std::uint64_t>, RoutineId::kLimit>,
             kShards + kThreadsWithOwnCounters>
      small_calls_;
  std::array<std::atomic<bool>, kThreadsWithOwnCounters> is_lent_;
  std::array<std::array<Sampler, kSizeClasses>, RoutineId::kLimit> samplers_;
};

}  // namespace offblas
