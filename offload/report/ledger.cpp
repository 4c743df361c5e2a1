#include "offload/report/ledger.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <nlohmann/json.hpp>

#include "heuristics/placement.hpp"

namespace offblas {
namespace {

// The size of the struct serves as the version of the ledger file's format.
constexpr std::uint64_t kLedgerFormat = sizeof(Ledger);

// Builds a hash table key: the routine's index plus one, so that no key is zero, above 24 bits of
// `detail`, which hold a Reason or three size classes.
std::uint64_t key_of(std::size_t routine, std::uint64_t detail) {
  return (routine + 1) << 24 | detail;
}
std::size_t routine_of(std::uint64_t key) { return (key >> 24) - 1; }

// Builds a histogram key from the bit width of each size, so that sizes between the same powers of
// two share a bin.
std::uint64_t key_of(std::size_t routine, const std::array<Index, 3>& sizes) {
  std::uint64_t detail = 0;
  for (const Index size : sizes)
    detail = detail << 8 | std::bit_width(static_cast<std::uint64_t>(size));
  return key_of(routine, detail);
}

Seconds in_seconds(Nanoseconds time) { return static_cast<Seconds>(time) / 1e9; }

}  // namespace

void Ledger::begin(Nanoseconds started, std::optional<int> rank, std::string_view trace_file) {
  utsname system{};
  uname(&system);
  node_ = system.nodename;
  trace_file_ = trace_file;
  pid_ = getpid();
  rank_ = rank.value_or(-1);
  started_ = started;
  format_ = kLedgerFormat;
}

bool Ledger::has_begun() const { return format_ == kLedgerFormat; }

void Ledger::record_name(RoutineId id) {
  RoutineTotals& tally = tallies_[id.index];
  if (!tally.is_named && !tally.is_named.exchange(true)) tally.name = id.name;
}

void Ledger::add(const CallRecord& call) {
  const std::size_t routine = call.id.index;
  record_name(call.id);
  RoutineTotals& tally = tallies_[routine];
  ++(call.host_reason ? tally.host_calls : tally.device_calls);
  (call.host_reason ? tally.on_host : tally.on_device) += call.taken;
  tally.saved += call.saved;
  tally.emulated_calls += call.was_emulated ? 1 : 0;
  const auto reason = call.host_reason;
  if (ReasonTotals* cause =
          reason ? reasons_.find_or_insert(key_of(routine, static_cast<std::uint64_t>(*reason)),
                                           [](ReasonTotals&) {})
                 : nullptr) {
    ++cause->calls;
    cause->time += call.taken;
  }
  if (call.host_reason == Reason::workspace_query) return;

  double flops = 0;
  for (const Work& step : call.work) {
    if (step.flops == 0) continue;
    flops += step.flops;
    const std::array sizes{step.m, step.n, step.k};
    if (ShapeBin* shape = shapes_.find_or_insert(key_of(routine, sizes),
                                                 [&](ShapeBin& bin) { bin.sizes = sizes; }))
      shape->calls += step.count;
  }
  // The histogram of sizes serves estimates for other GPUs, so it skips calls too small for any
  // GPU.
  if (plainly_for_host(call.work, Mode::automatic)) return;
  LeadingArguments leading = call.leading;
  const Work& first = call.work.front();
  // A grouped batch call has no leading size arguments, so use the dimensions of its first group.
  if (leading.sizes[0] == 0) leading.sizes = {first.m, first.n, first.k};
  if (SizeBin* size = sizes_.find_or_insert(key_of(routine, leading.sizes),
                                            [&](SizeBin& bin) { bin.leading = leading; })) {
    ++size->calls;
    size->flops += flops;
    size->host_time += call.taken + call.saved;
  }
}

void Ledger::add_device(std::size_t index, std::string_view name) {
  const std::uint64_t bit = std::uint64_t{1} << index;
  if ((device_indices_.fetch_or(bit) & bit) != 0) return;
  if (const std::size_t place = devices_named_++; place < device_names_.size())
    device_names_[place] = name;
}

void Ledger::add_sample(RoutineId id, Sampler& sampler, Nanoseconds taken, std::uint32_t weight) {
  // Aim to time one call for every 50 microseconds spent in calls. The sampling period starts at 1,
  // and may double after every 64 samples, up to one call in 64.
  constexpr Nanoseconds kTimeBetweenSamples = 50'000;
  constexpr int kSamplesPerDoubling = 64, kMaxDoublings = 6;
  // A sample during which the thread was descheduled is far too long. Count it in full once, but
  // clamp it where it represents the untimed calls and enters the moving average.
  const Nanoseconds earlier = sampler.typical;
  const Nanoseconds clamped = std::min(taken, earlier == 0 ? 1'000'000 : 16 * earlier + 20'000);
  tallies_[id.index].sampled += taken + (weight - 1) * clamped;
  const Nanoseconds typical =
      earlier == 0 ? clamped : std::min<Nanoseconds>((7 * earlier + clamped) / 8 + 1, UINT32_MAX);
  const int samples = std::min(sampler.samples + 1, kSamplesPerDoubling * kMaxDoublings);
  const Nanoseconds wanted =
      std::min(kTimeBetweenSamples / typical, Nanoseconds{1} << samples / kSamplesPerDoubling);
  const std::uint64_t period = std::bit_floor(static_cast<std::uint64_t>(wanted | 1));
  sampler.typical.store(static_cast<std::uint32_t>(typical), std::memory_order_relaxed);
  sampler.samples.store(static_cast<std::uint16_t>(samples), std::memory_order_relaxed);
  sampler.mask.store(static_cast<std::uint16_t>(period - 1), std::memory_order_relaxed);
}

void Ledger::open_call(std::size_t shard, RoutineId id, Nanoseconds start) {
  record_name(id);
  open_calls_[shard].routine = id.index;
  open_calls_[shard].start = start;
}

// Sums up a Ledger's counters by routine, and formats them as one line of JSON for the report file.
// docs/report.md describes the fields.
class LedgerLine {
 public:
  using Json = nlohmann::ordered_json;

  LedgerLine(const Ledger& ledger, Nanoseconds end, std::optional<std::size_t> only_shard)
      : ledger_(ledger), end_(end) {
    gather_tallies();
    for (std::size_t shard = 0; shard < Ledger::kShards; ++shard) {
      if (only_shard.value_or(shard) == shard) gather_open_call(ledger.open_calls_[shard]);
    }
    gather_bins();
  }

  std::string text() const {
    Json routines = Json::object();
    for (const auto& [index, routine] : routines_) {
      if (index >= RoutineId::kLimit) continue;
      const Ledger::RoutineTotals& tally = ledger_.tallies_[index];
      if (routine.host.calls + tally.device_calls == 0) continue;
      Json& fields = routines[tally.name.str()];
      fields = {{"device_calls", tally.device_calls.load()},
                {"host_calls", routine.host.calls},
                {"emulated_calls", tally.emulated_calls.load()},
                {"device_seconds", in_seconds(tally.on_device)},
                {"host_seconds", in_seconds(routine.host.time)},
                {"saved_seconds", in_seconds(tally.saved)},
                {"host_reasons", Json::object()},
                {"shapes", Json::array()},
                {"sizes", routine.sizes}};
      for (const auto& [reason, sum] : routine.reasons) {
        fields["host_reasons"][name_of(reason)] = {{"calls", sum.calls},
                                                   {"seconds", in_seconds(sum.time)}};
      }
      for (const auto& [terms, shape] : routine.shapes) fields["shapes"].push_back(shape);
    }
    if (routines.empty()) return "";
    Json line = process_fields();
    line["routines"] = std::move(routines);
    return line.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
  }

 private:
  // A number of calls and their total duration.
  struct Sum {
    Index calls = 0;
    Nanoseconds time = 0;

    void add(Sum other) { calls += other.calls, time += other.time; }
  };
  // One routine's host calls, in total and by reason, and its two histograms.
  struct RoutineSums {
    Sum host;
    std::map<Reason, Sum> reasons;
    // The histogram of matrix products, in descending order of calls * m * n * k.
    std::multimap<double, Json, std::greater<>> shapes;
    Json sizes = Json::array();

    void add(Reason reason, Sum sum) {
      host.add(sum);
      reasons[reason].add(sum);
    }
  };

  // Collects each routine's host calls, including the small ones that were counted without
  // decoding.
  void gather_tallies() {
    for (std::size_t index = 0; index < RoutineId::kLimit; ++index) {
      const Ledger::RoutineTotals& tally = ledger_.tallies_[index];
      if (!tally.is_named) continue;
      routines_[index].host = {tally.host_calls, tally.on_host};
      Index small = 0;
      for (const auto& shard : ledger_.small_calls_) small += static_cast<Index>(shard[index]);
      if (small > 0) routines_[index].add(Reason::too_small, {small, tally.sampled});
    }
  }

  // Counts a call that is still in progress as an unfinished host call that has lasted until
  // `end_`.
  void gather_open_call(const Ledger::OpenCall& call) {
    if (const Nanoseconds start = call.start; start != 0)
      routines_[call.routine].add(Reason::unfinished, {1, std::max<Nanoseconds>(0, end_ - start)});
  }

  // Collects the reasons for staying on the host, and the histograms of shapes and sizes.
  void gather_bins() {
    ledger_.reasons_.for_each([&](std::uint64_t key, const Ledger::ReasonTotals& cause) {
      routines_[routine_of(key)].reasons[static_cast<Reason>(key & 0xff)].add(
          {cause.calls, cause.time});
    });
    ledger_.shapes_.for_each([&](std::uint64_t key, const Ledger::ShapeBin& shape) {
      const auto [m, n, k] = shape.sizes;
      double terms = static_cast<double>(shape.calls);
      for (const Index size : shape.sizes) terms *= static_cast<double>(size);
      routines_[routine_of(key)].shapes.emplace(
          terms, Json{{"m", m}, {"n", n}, {"k", k}, {"calls", shape.calls.load()}});
    });
    ledger_.sizes_.for_each([&](std::uint64_t key, const Ledger::SizeBin& size) {
      const auto& [flags, sizes] = size.leading;
      routines_[routine_of(key)].sizes.push_back(
          {{"flags", std::string(flags.begin(), std::ranges::find(flags, 0))},
           {"sizes", std::vector(sizes.begin(), std::ranges::find(sizes, 0))},
           {"calls", size.calls.load()},
           {"flops", size.flops.load()},
           {"host_seconds", in_seconds(size.host_time)}});
    });
  }

  // Returns the JSON fields that describe the process as a whole.
  Json process_fields() const {
    std::string devices;
    for (const auto& name : ledger_.device_names_) {
      if (devices.find(name.view()) == std::string::npos)
        devices += (devices.empty() ? "" : " + ") + name.str();
    }
    Json indices = Json::array();
    for (int index = 0; index < 64; ++index) {
      if ((ledger_.device_indices_ >> index & 1) != 0) indices.push_back(index);
    }
    // The offset that turns a reading of the monotonic clock into a time since 1970.
    const Nanoseconds epoch = nanoseconds_on(CLOCK_REALTIME) - nanoseconds_on();
    Json fields{{"pid", ledger_.pid_},
                {"node", ledger_.node_.str()},
                {"rank", ledger_.rank_ >= 0 ? Json(ledger_.rank_) : Json()},
                {"started", in_seconds(epoch + ledger_.started_)},
                {"wall_seconds", in_seconds(std::max<Nanoseconds>(0, end_ - ledger_.started_))},
                {"device", devices.empty() ? Json() : Json(devices)},
                {"device_indices", indices},
                {"faults", ledger_.faults_.load()}};
    if (!ledger_.trace_file_.view().empty()) fields["trace"] = ledger_.trace_file_.str();
    return fields;
  }

  const Ledger& ledger_;
  const Nanoseconds end_;
  std::map<std::size_t, RoutineSums> routines_;
};

std::string Ledger::line(Nanoseconds end, std::optional<std::size_t> only_shard) const {
  return LedgerLine(*this, end, only_shard).text();
}

}  // namespace offblas
