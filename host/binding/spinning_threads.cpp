#include "host/binding/spinning_threads.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>

#include "host/binding/fork_barrier.hpp"
#include "host/binding/library.hpp"

namespace offblas {
namespace {

// OpenBLAS does not export the timeout, and distributions strip its name from the library. So it is
// found through the x86-64 instructions of the idle loop that use it.
struct [[gnu::packed]] TimeoutTest {
  std::array<std::uint8_t, 2> read_clock;  // rdtsc
  std::array<std::uint8_t, 2> subtract;    // sub <the start of the wait>, %eax
  std::array<std::uint8_t, 2> compare;     // cmp, between %eax and the timeout in either order
  std::int32_t distance;                   // From the end of these instructions to the timeout.

  bool has_expected_opcodes() const {
    return read_clock[0] == 0x0f && read_clock[1] == 0x31 && subtract[0] == 0x29 &&
           (compare[0] == 0x39 || compare[0] == 0x3b) && compare[1] == 0x05;
  }
};

// The idle loop is in the same source file as exec_blas_async, and so lies this near to it.
constexpr std::ptrdiff_t kSearchedBytes = 4096;

// OpenBLAS's timeout is a power of two in this range, counted in clock cycles.
constexpr std::uint32_t kShortestTimeout = 1U << 4, kLongestTimeout = 1U << 30;

// How long the timeouts stay cleared. One turn of the idle loop takes up to a system call's time,
// and so does falling asleep.
constexpr std::chrono::microseconds kRestSignal(8);

// The timeouts of the libraries that are kept loaded. The unused entries are null and come last.
constinit std::array<std::atomic<std::uint32_t*>, 8> pinned_timeouts{};

// The OtherLibrariesRest that is in effect, if any, and the value of each pinned timeout that it
// has cleared.
constinit std::atomic<void*> resting_scope = nullptr;
constinit std::array<std::atomic<std::uint32_t>, pinned_timeouts.size()> cleared_values{};

// The exec_blas_async of the OpenBLAS that was examined last, which may have been unloaded since.
constinit std::atomic<const void*> latest_openblas = nullptr;

// Returns the timeout that the code at `instructions` tests. Returns null unless that code lies in
// `object`, is a TimeoutTest, and names a variable of the object that holds a valid timeout.
std::uint32_t* timeout_tested_at(const LoadedObject& object, const std::byte* instructions) {
  TimeoutTest test{};
  if (!object.maps(instructions, sizeof test, PF_R | PF_X)) return nullptr;
  std::memcpy(&test, instructions, sizeof test);
  if (!test.has_expected_opcodes()) return nullptr;
  std::byte* variable = const_cast<std::byte*>(instructions) + sizeof test + test.distance;
  if (reinterpret_cast<std::uintptr_t>(variable) % alignof(std::uint32_t) != 0 ||
      !object.maps(variable, sizeof(std::uint32_t), PF_R | PF_W) || object.is_relro(variable))
    return nullptr;
  auto* timeout = reinterpret_cast<std::uint32_t*>(variable);
  // A pinned timeout has passed the test below before, and may be zero now because offblas has
  // cleared it.
  if (std::count(pinned_timeouts.begin(), pinned_timeouts.end(), timeout) != 0) return timeout;
  const std::uint32_t cycles = std::atomic_ref(*timeout).load();
  const bool is_valid =
      std::has_single_bit(cycles) && kShortestTimeout <= cycles && cycles <= kLongestTimeout;
  return is_valid ? timeout : nullptr;
}

// The search runs inside LoadedObject::first, whose lock keeps the library loaded meanwhile.
std::uint32_t* timeout_near(const void* exec_blas_async) {
  const auto* anchor = static_cast<const std::byte*>(exec_blas_async);
  std::uint32_t* timeout = nullptr;
  LoadedObject::first([&](const LoadedObject& object) {
    if (!object.maps(anchor, 1, PF_X)) return false;
    // The loop comes first in the source file, so the search goes backwards, nearest first.
    for (std::ptrdiff_t back = 0; back < kSearchedBytes && timeout == nullptr; ++back)
      timeout = timeout_tested_at(object, anchor - back);
    return true;
  });
  return timeout;
}

// Keeps an OpenBLAS loaded, and lists its timeout. Returns false if the library is gone.
bool pin_openblas(const void* exec_blas_async) {
  const std::optional<Library> held = Library::containing(exec_blas_async);
  std::uint32_t* timeout = held ? timeout_near(exec_blas_async) : nullptr;
  if (timeout == nullptr) return false;
  Library::pin(exec_blas_async);
  for (std::atomic<std::uint32_t*>& slot : pinned_timeouts) {
    std::uint32_t* listed = nullptr;
    if (slot.compare_exchange_strong(listed, timeout) || listed == timeout) break;
  }
  return true;
}

void wait_for_rest_signal() {
  const auto end = std::chrono::steady_clock::now() + kRestSignal;
  while (std::chrono::steady_clock::now() < end) continue;
}

// How often the threads of this process have gone to sleep so far.
long sleeps_so_far() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

void end_rest_of_other_libraries() {
  for (std::size_t i = 0; i < pinned_timeouts.size(); ++i) {
    // The value is forgotten last, so that a child which is forked in between restores it too.
    if (const std::uint32_t usual = cleared_values[i]; usual != 0) {
      std::atomic_ref(*pinned_timeouts[i]).store(usual);
      cleared_values[i] = 0;
    }
  }
  resting_scope = nullptr;
}

}  // namespace

std::uint32_t* find_spin_timeout(const void* exec_blas_async) {
  std::uint32_t* timeout = timeout_near(exec_blas_async);
  if (timeout == nullptr) return nullptr;
  const void* other = latest_openblas.exchange(exec_blas_async);
  if (other != nullptr && other != exec_blas_async && pin_openblas(other))
    pin_openblas(exec_blas_async);
  return timeout;
}

int rest_host_threads(std::uint32_t* own_timeout) {
  if (own_timeout == nullptr && pinned_timeouts[0] == nullptr) return 0;
  // A child that was forked while a timeout is cleared would keep it so.
  const ForkBarrier barrier;
  const long sleeps_before = sleeps_so_far();
  std::array<std::uint32_t*, 1 + pinned_timeouts.size()> timeouts{own_timeout};
  std::ranges::copy(pinned_timeouts, timeouts.begin() + 1);
  // A timeout that reads as zero is listed twice, or another thread has cleared it and will restore
  // it.
  std::array<std::uint32_t, timeouts.size()> usual{};
  for (std::size_t i = 0; i < timeouts.size(); ++i) {
    if (timeouts[i] != nullptr) usual[i] = std::atomic_ref(*timeouts[i]).exchange(0);
  }
  wait_for_rest_signal();
  long sleeps = sleeps_so_far();
  // If some threads have fallen asleep, others may be just about to.
  if (sleeps != sleeps_before) {
    wait_for_rest_signal();
    sleeps = sleeps_so_far();
  }
  for (std::size_t i = 0; i < timeouts.size(); ++i) {
    if (usual[i] != 0) std::atomic_ref(*timeouts[i]).store(usual[i]);
  }
  return static_cast<int>(sleeps - sleeps_before);
}

bool OtherLibrariesRest::are_there_others() { return pinned_timeouts[1] != nullptr; }

void OtherLibrariesRest::reset_in_child() { end_rest_of_other_libraries(); }

void OtherLibrariesRest::begin(const std::uint32_t* own_timeout) {
  const auto leave = [](void* scope) {
    if (resting_scope == scope) end_rest_of_other_libraries();
  };
  exit_.emplace(leave, this);
  if (void* none = nullptr; !resting_scope.compare_exchange_strong(none, this)) return;
  for (std::size_t i = 0; i < pinned_timeouts.size(); ++i) {
    std::uint32_t* timeout = pinned_timeouts[i];
    if (timeout == nullptr || timeout == own_timeout) continue;
    // A timeout that another thread has cleared for a moment reads as zero, and is left to it.
    std::uint32_t usual = cleared_values[i] = std::atomic_ref(*timeout).load();
    std::atomic_ref(*timeout).compare_exchange_strong(usual, 0);
  }
}

}  // namespace offblas
