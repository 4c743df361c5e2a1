#include "offload/report/ledger.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "heuristics/placement.hpp"
#include "offload/report/program_name.hpp"
#include "system/files.hpp"

namespace offblas {
namespace {

using Json = nlohmann::ordered_json;

// The size of the struct serves as the version of the ledger file's format.
constexpr std::uint64_t kLedgerFormat = sizeof(Ledger);

// A bin's key consists of four fields of this many bits: three for sizes, and one for flags.
constexpr int kBitsPerField = 6;

// Identifies a histogram bin by the bit width of each size, so that sizes between the same powers
// of two share a bin.
std::uint32_t size_classes(const std::array<Index, 3>& sizes) {
  std::uint32_t classes = 0;
  for (const Index size : sizes)
    classes = classes << kBitsPerField |
              static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(size)));
  return classes;
}

// The key of a call's SizeBin. Of the flags, the first two tell which results are wanted, such as
// eigenvectors, and the low bits of their letters suffice to tell those apart.
std::uint32_t size_bin_key(const LeadingArguments& leading, bool has_stages) {
  const int job = has_stages ? (leading.flags[0] + 5 * leading.flags[1]) % (1 << kBitsPerField) : 0;
  return size_classes(leading.sizes) << kBitsPerField | static_cast<std::uint32_t>(job);
}

// A number of calls and their total duration, while the report adds them up.
struct CallSum {
  Index calls = 0;
  Nanoseconds time = 0;

  void add(CallSum other) { calls += other.calls, time += other.time; }
};

}  // namespace

void Ledger::begin(Nanoseconds started, std::optional<int> rank, std::string_view trace_file) {
  utsname system{};
  uname(&system);
  node_ = system.nodename;
  program_ = program_name(read_file("/proc/self/cmdline", 1 << 20).value_or(""));
  trace_file_ = trace_file;
  pid_ = getpid();
  rank_ = rank.value_or(-1);
  started_ = started;
  format_ = kLedgerFormat;
}

bool Ledger::has_begun() const { return format_ == kLedgerFormat; }

void Ledger::record_name(RoutineId id) {
  RoutineTotals& tally = tallies_[id.index];
  if (tally.is_named || tally.is_named.exchange(true)) return;
  tally.name = id.name;
  tally.is_vector_routine = id.is_vector_routine;
}

void Ledger::add_query(RoutineId id) {
  record_name(id);
  ++tallies_[id.index].queries;
}

void Ledger::add(const CallRecord& call) {
  if (call.host_reason == Reason::workspace_query) return add_query(call.id);
  const std::size_t routine = call.id.index;
  record_name(call.id);
  RoutineTotals& tally = tallies_[routine];
  (call.host_reason ? tally.on_host : tally.on_device).add(call.taken);
  tally.saved += call.saved;
  tally.emulated_calls += call.was_emulated ? 1 : 0;
  tally.blocked_calls += call.was_blocked ? 1 : 0;
  tally.resident_calls += call.reuse.was_resident ? 1 : 0;
  tally.unwatched += call.reuse.forgone_nanoseconds;
  if (call.host_reason) {
    const auto reason = static_cast<std::uint32_t>(*call.host_reason);
    if (CallCounter* counter = reasons_.find_or_insert(routine, reason, [](CallCounter&) {}))
      counter->add(call.taken);
  }
  origins_.add_caller(call.id, call.origin.return_address, call.taken);

  for (const Work& step : call.work) {
    if (step.flops == 0) continue;
    const std::array sizes{step.m, step.n, step.k};
    if (ShapeBin* shape = shapes_.find_or_insert(routine, size_classes(sizes),
                                                 [&](ShapeBin& bin) { bin.sizes = sizes; }))
      shape->calls += step.count;
  }
  // The histogram of sizes serves estimates for other GPUs, so it skips calls too small for any
  // GPU.
  // A routine without a device path has no `work`, and its sizes only inform the user.
  LeadingArguments leading = call.leading;
  if (call.host_reason != Reason::no_device_path) {
    if (plainly_for_host(call.work, Mode::automatic)) return;
    const Work& first = call.work.front();
    // A grouped batch call has no leading size arguments, so use the dimensions of its first group.
    if (leading.sizes[0] == 0) leading.sizes = {first.m, first.n, first.k};
    if (call.host_reason && !call.was_blocked && call.origin.host != nullptr)
      origins_.add_host_call(call.id, *call.origin.host, call.work, call.taken);
  }
  const std::uint32_t key = size_bin_key(leading, /*has_stages=*/call.work.size() > 1);
  if (SizeBin* size =
          sizes_.find_or_insert(routine, key, [&](SizeBin& bin) { bin.leading = leading; })) {
    ++size->calls;
    constexpr Index kFirstRepeat = 3;
    size->repeated_calls += call.reuse.uses >= kFirstRepeat ? 1 : 0;
    size->repeated_matrices += call.reuse.uses == kFirstRepeat ? 1 : 0;
    size->flops += total_flops(call.work);
    size->host_time += call.taken + call.saved;
  }
}

void Ledger::add_device(std::size_t index, std::string_view name) {
  const std::uint64_t bit = std::uint64_t{1} << index;
  if ((device_indices_.fetch_or(bit) & bit) != 0) return;
  if (const std::size_t place = devices_named_++; place < device_names_.size())
    device_names_[place] = name;
}

std::atomic<std::uint64_t>* Ledger::lend_counters() {
  for (std::size_t i = 0; i < is_lent_.size(); ++i) {
    if (!is_lent_[i] && !is_lent_[i].exchange(true)) return small_calls_[kShards + i].data();
  }
  return nullptr;
}

void Ledger::take_back_counters(const std::atomic<std::uint64_t>* counters) {
  for (std::size_t i = 0; i < is_lent_.size(); ++i) {
    if (counters == small_calls_[kShards + i].data()) is_lent_[i] = false;
  }
}

void Ledger::add_sample(RoutineId id, Sampler& sampler, Nanoseconds taken, std::uint32_t weight,
                        const void* return_address) {
  // Aim to time one call for every 50 microseconds spent in calls. The sampling period starts at 1,
  // and may double after every 64 samples, up to one call in 64.
  constexpr Nanoseconds kTimeBetweenSamples = 50'000;
  constexpr int kSamplesPerDoubling = 64, kMaxDoublings = 6;
  // A sample during which the thread was descheduled is far too long. Count it in full once, but
  // clamp it where it represents the untimed calls and enters the moving average.
  const Nanoseconds earlier = sampler.typical;
  const Nanoseconds clamped = std::min(taken, earlier == 0 ? 1'000'000 : 16 * earlier + 20'000);
  const Nanoseconds represented = taken + (weight - 1) * clamped;
  tallies_[id.index].sampled += represented;
  origins_.add_caller(id, return_address, represented);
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
  if (++calls_in_flight_ > 1) overlapped_ -= start - started_;
}

void Ledger::close_call(std::size_t shard) {
  open_calls_[shard].start = 0;
  if (calls_in_flight_-- > 1) overlapped_ += nanoseconds_on() - started_;
}

Json Ledger::shapes_of(std::size_t routine) const {
  std::multimap<double, Json, std::greater<>> by_terms;
  shapes_.for_each(routine, [&](std::uint64_t /*classes*/, const ShapeBin& shape) {
    const auto [m, n, k] = shape.sizes;
    double terms = static_cast<double>(shape.calls);
    for (const Index size : shape.sizes) terms *= static_cast<double>(size);
    by_terms.emplace(terms, Json{{"m", m}, {"n", n}, {"k", k}, {"calls", shape.calls.load()}});
  });
  Json shapes = Json::array();
  for (const auto& [terms, shape] : by_terms) shapes.push_back(shape);
  return shapes;
}

Json Ledger::sizes_of(std::size_t routine) const {
  Json bins = Json::array();
  sizes_.for_each(routine, [&](std::uint64_t /*classes*/, const SizeBin& size) {
    const auto& [flags, sizes] = size.leading;
    bins.push_back({{"flags", std::string(flags.begin(), std::ranges::find(flags, 0))},
                    {"sizes", std::vector(sizes.begin(), std::ranges::find(sizes, 0))},
                    {"calls", size.calls.load()},
                    {"repeated_calls", size.repeated_calls.load()},
                    {"repeated_matrices", size.repeated_matrices.load()},
                    {"flops", size.flops.load()},
                    {"host_seconds", in_seconds(size.host_time)}});
  });
  return bins;
}

Json Ledger::routine_fields(std::size_t routine, Nanoseconds end,
                            std::optional<std::size_t> only_shard) const {
  const RoutineTotals& tally = tallies_[routine];
  // Two kinds of host call have not passed through `add`: small ones that were counted without
  // decoding, and those still in progress, which count as having lasted until `end`.
  std::map<Reason, CallSum> reasons;
  Index small = 0;
  for (const auto& shard : small_calls_) small += static_cast<Index>(shard[routine]);
  if (small > 0)
    reasons[tally.is_vector_routine ? Reason::vector_routine : Reason::too_small] = {small,
                                                                                     tally.sampled};
  for (std::size_t shard = 0; shard < kShards; ++shard) {
    const Nanoseconds start = open_calls_[shard].start;
    if (start != 0 && open_calls_[shard].routine == routine && only_shard.value_or(shard) == shard)
      reasons[Reason::unfinished].add({1, std::max<Nanoseconds>(0, end - start)});
  }
  CallSum host{tally.on_host.calls, tally.on_host.time};
  for (const auto& [reason, sum] : reasons) host.add(sum);
  reasons_.for_each(routine, [&](std::uint64_t reason, const CallCounter& counter) {
    reasons[static_cast<Reason>(reason)].add({counter.calls, counter.time});
  });
  Json host_reasons = Json::object();
  for (const auto& [reason, sum] : reasons)
    host_reasons[name_of(reason)] = {{"calls", sum.calls}, {"seconds", in_seconds(sum.time)}};
  return {{"device_calls", tally.on_device.calls.load()},
          {"host_calls", host.calls},
          {"workspace_queries", tally.queries.load()},
          {"emulated_calls", tally.emulated_calls.load()},
          {"blocked_calls", tally.blocked_calls.load()},
          {"resident_calls", tally.resident_calls.load()},
          {"device_seconds", in_seconds(tally.on_device.time)},
          {"host_seconds", in_seconds(host.time)},
          {"saved_seconds", in_seconds(tally.saved)},
          {"unwatched_seconds", in_seconds(tally.unwatched)},
          {"host_reasons", host_reasons},
          {"callers", origins_.callers_of(routine)},
          {"host_libraries", origins_.host_libraries_of(routine)},
          {"shapes", shapes_of(routine)},
          {"sizes", sizes_of(routine)}};
}

Json Ledger::process_fields(Nanoseconds end) const {
  // Several devices of one model are named once.
  std::string devices;
  std::set<std::string> named;
  for (const auto& name : device_names_) {
    if (!name.view().empty() && named.insert(name.str()).second)
      devices += (devices.empty() ? "" : " + ") + name.str();
  }
  Json indices = Json::array();
  for (int index = 0; index < 64; ++index) {
    if ((device_indices_ >> index & 1) != 0) indices.push_back(index);
  }
  // The offset that turns a reading of the monotonic clock into a time since 1970.
  const Nanoseconds epoch = nanoseconds_on(CLOCK_REALTIME) - nanoseconds_on();
  const Nanoseconds wall = std::max<Nanoseconds>(0, end - started_);
  const Nanoseconds overlapped = overlapped_ + std::max(0, calls_in_flight_ - 1) * wall;
  Json fields{{"pid", pid_},
              {"program", program_.str()},
              {"node", node_.str()},
              {"rank", rank_ >= 0 ? Json(rank_) : Json()},
              {"started", in_seconds(epoch + started_)},
              {"wall_seconds", in_seconds(wall)},
              {"overlapped_seconds", in_seconds(std::max<Nanoseconds>(0, overlapped))},
              {"device", devices.empty() ? Json() : Json(devices)},
              {"device_indices", indices},
              {"faults", faults_.load()}};
  if (!trace_file_.view().empty()) fields["trace"] = trace_file_.str();
  return fields;
}

std::string Ledger::line(Nanoseconds end, std::optional<std::size_t> only_shard) const {
  Json line = process_fields(end);
  for (std::size_t routine = 0; routine < RoutineId::kLimit; ++routine) {
    if (!tallies_[routine].is_named) continue;
    const Json fields = routine_fields(routine, end, only_shard);
    if (fields["device_calls"] != 0 || fields["host_calls"] != 0 ||
        fields["workspace_queries"] != 0)
      line["routines"][tallies_[routine].name.str()] = fields;
  }
  if (!line.contains("routines")) return "";
  return line.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace offblas
