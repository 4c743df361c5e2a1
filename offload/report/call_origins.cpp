#include "offload/report/call_origins.hpp"

#include <climits>
#include <nlohmann/json.hpp>

#include "host/binding/finder.hpp"
#include "system/memory_map.hpp"
#include "system/thread_state.hpp"

namespace offblas {
namespace {

// Whether a call is large and regular enough that its flop rate shows the quality of the library.
bool shows_library_speed(RoutineId id, std::span<const Work> work) {
  constexpr Index kLeastSize = 48;
  constexpr double kLeastFlops = 1e7;
  constexpr std::array<std::string_view, 6> kRoutines{"gemm", "syrk",  "getrf",
                                                      "gesv", "potrf", "posv"};
  const Work& first = work.front();
  return std::min({first.m, first.n, first.k}) >= kLeastSize && first.flops >= kLeastFlops &&
         std::ranges::find(kRoutines, id.name + 1) != kRoutines.end();
}

}  // namespace

CallOrigins::ObjectKey CallOrigins::look_up_object(const void* address) noexcept try {
  const ThreadStateGuard guard;
  // The path comes from the kernel, because asking the dynamic linker could deadlock. A Python
  // callback of dl_iterate_phdr holds the linker's lock while it waits for the interpreter's lock,
  // which the thread that called BLAS may hold.
  std::string path = file_mapped_at(address);
  // Code that was compiled at run time, as Julia's is, lies in anonymous memory or in a file that
  // has no name. It gets an empty path.
  if (path.ends_with(" (deleted)")) path.clear();
  path.erase(0, path.size() - std::min(path.size(), kPathBytes));
  const auto key = static_cast<ObjectKey>(std::hash<std::string>()(path) % (kBinDetails - 1) + 1);
  return paths_.find_or_insert(0, key, [&](auto& text) { text = path; }) != nullptr ? key : 0;
} catch (const std::exception&) {
  return 0;
}

CallOrigins::ObjectKey CallOrigins::object_at(const void* address) {
  if (address == nullptr) return 0;
  const auto page =
      static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address) / 4096 % kBinDetails);
  const std::atomic<ObjectKey>* object = objects_by_page_.find_or_insert(
      0, page, [&](std::atomic<ObjectKey>& fresh) { fresh = look_up_object(address); });
  return object != nullptr ? object->load() : 0;
}

std::string CallOrigins::path_of(ObjectKey object) const {
  std::string path;
  paths_.for_each(0, [&](std::uint64_t key, const auto& text) {
    if (key == object) path = text.str();
  });
  return path;
}

void CallOrigins::add_caller(RoutineId id, const void* return_address, Nanoseconds time) {
  const ObjectKey object = object_at(return_address);
  if (object == 0) return;
  if (auto* total = callers_.find_or_insert(id.index, object, [](auto&) {})) *total += time;
}

void CallOrigins::add_host_call(RoutineId id, const Resolution& host, std::span<const Work> work,
                                Nanoseconds time) {
  if (host.blas == nullptr || time <= 0 || !shows_library_speed(id, work)) return;
  const ObjectKey library = object_at(host.routine);
  if (library == 0) return;
  HostCalls* calls = host_calls_.find_or_insert(id.index, library, [&](HostCalls& fresh) {
    fresh.has_wide_integers = host.abi.wide_integers;
  });
  if (calls == nullptr) return;
  calls->time += time;
  const int threads = host.blas->kind.threads(INT_MAX);
  const double rate = total_flops(work) / in_seconds(time) / threads;
  if (rate <= calls->best_rate_per_thread) return;
  calls->best_rate_per_thread = rate;
  calls->best_threads = threads;
  const std::array sizes{work.front().m, work.front().n, work.front().k};
  for (std::size_t i = 0; i < sizes.size(); ++i) calls->best_sizes[i] = sizes[i];
}

nlohmann::ordered_json CallOrigins::callers_of(std::size_t routine) const {
  auto callers = nlohmann::ordered_json::object();
  callers_.for_each(routine, [&](std::uint64_t object, const std::atomic<Nanoseconds>& time) {
    callers[path_of(static_cast<ObjectKey>(object))] = in_seconds(time);
  });
  return callers;
}

nlohmann::ordered_json CallOrigins::host_libraries_of(std::size_t routine) const {
  auto libraries = nlohmann::ordered_json::array();
  host_calls_.for_each(routine, [&](std::uint64_t library, const HostCalls& calls) {
    libraries.push_back(
        {{"path", path_of(static_cast<ObjectKey>(library))},
         {"integer_bits", calls.has_wide_integers ? 64 : 32},
         {"seconds", in_seconds(calls.time)},
         {"best_flops_per_second", calls.best_rate_per_thread * calls.best_threads},
         {"threads", calls.best_threads.load()},
         {"sizes", std::vector<Index>(calls.best_sizes.begin(), calls.best_sizes.end())}});
  });
  return libraries;
}

}  // namespace offblas
