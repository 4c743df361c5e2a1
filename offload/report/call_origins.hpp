#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "offload/report/bins.hpp"
#include "offload/report/nanoseconds.hpp"
#include "offload/report/routine_id.hpp"
#include "problem/work.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

struct Resolution;

// Where a BLAS or LAPACK call came from, and which host library serves it.
struct CallOrigin {
  // The address in the caller's code to which the call returns.
  const void* return_address = nullptr;
  // Null if the host's routine belongs to no BLAS library, as with R's LINPACK.
  const Resolution* host = nullptr;
};

// The origin of this thread's outermost call. The exported entry points store it here, since only
// they can see their return address, and TimedCall picks it up.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local CallOrigin current_origin{};

// The part of a Ledger that names shared objects: which of them called each routine, and how fast
// each host library computed. Like a Ledger, it has no pointers or locks, and starts as zeros.
class CallOrigins {
 public:
  // Charges `time` in a routine to the shared object that contains `return_address`.
  void add_caller(RoutineId id, const void* return_address, Nanoseconds time);

  // Notes the speed of a call that the host's library has computed alone. Only large products, LU
  // and Cholesky count, because any good library runs those near the CPU's peak rate.
  void add_host_call(RoutineId id, const Resolution& host, std::span<const Work> work,
                     Nanoseconds time);

  // A routine's `callers` and `host_libraries` fields, which docs/report.md describes.
  nlohmann::ordered_json callers_of(std::size_t routine) const;
  nlohmann::ordered_json host_libraries_of(std::size_t routine) const;

 private:
  // Identifies a shared object by a hash of its path. Zero means that the object is unknown.
  using ObjectKey = std::uint32_t;

  // One host library's calls of one routine. The fastest call shows what the library can do, since
  // a busy machine only ever slows a call down. Its fields may mix two simultaneous calls.
  struct HostCalls {
    bool has_wide_integers;
    std::atomic<Nanoseconds> time;
    std::atomic<double> best_rate_per_thread;
    std::atomic<int> best_threads;
    std::array<std::atomic<Index>, 3> best_sizes;
  };

  // Finds the shared object that contains a code address. That is looked up only once for each
  // page of code.
  ObjectKey object_at(const void* address);
  ObjectKey look_up_object(const void* address) noexcept;
  std::string path_of(ObjectKey object) const;

  // These two are not kept by routine, so all their bins belong to routine 0.
  Bins<std::atomic<ObjectKey>, 1024> objects_by_page_;
  // A long path keeps its end, which names the package.
  static constexpr std::size_t kPathBytes = 248;
  Bins<FixedText<kPathBytes>, 64> paths_;

  Bins<std::atomic<Nanoseconds>, 1024> callers_;
  Bins<HostCalls, 64> host_calls_;
};

}  // namespace offblas
