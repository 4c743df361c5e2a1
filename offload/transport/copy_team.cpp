#include "offload/transport/copy_team.hpp"

#include <cstring>

#include "offload/protocol/spin_lock.hpp"
#include "offload/transport/quiet_thread.hpp"
#include "system/clock.hpp"
#include "system/thread_state.hpp"

namespace offblas {

CopyTeam::~CopyTeam() {
  for (Member& member : members_) {
    member.part = Part::dismissed;
    member.bell.ring();
    member.thread.join();
  }
}

void CopyTeam::grow(int members) {
  if (!can_grow_ || std::ssize(members_) >= members) return;
  const ThreadStateGuard guard;
  try {
    while (std::ssize(members_) < members) {
      Member& member = members_.emplace_back();
      const auto index = static_cast<int>(members_.size());
      member.thread =
          quiet_thread("offblas-copy", [this, &member, index] { serve(member, index); });
    }
  } catch (const std::exception&) {
    can_grow_ = false;
    if (!members_.empty() && !members_.back().thread.joinable()) members_.pop_back();
  }
}

// It polls for about as long as a page fault may hold up another member, and then sleeps.
void CopyTeam::serve(Member& member, int index) {
  using namespace std::chrono_literals;
  constexpr Seconds kPollSeconds = 200e-6;
  for (Seconds idle_since = now();;) {
    Part part = member.part.load(std::memory_order_relaxed);
    if (part == Part::dismissed) return;
    if (part == Part::open && member.part.compare_exchange_strong(part, Part::taken)) {
      copy_part(index);
      member.part.store(Part::done, std::memory_order_release);
      idle_since = now();
    } else if (now() - idle_since < kPollSeconds) {
      relax();
    } else {
      const std::uint32_t seen = member.bell.rings();
      member.is_asleep = true;
      if (member.part == Part::done) member.bell.wait(seen, 0us, 1h);
      member.is_asleep = false;
      idle_since = now();
    }
  }
}

void CopyTeam::copy_part(int index) const {
  const auto& [from, to, threads] = job_;
  // Whole cache lines of whichever side is dense.
  const Index share = round_up(ceil_div(from.rows, threads), 16);
  const Range rows = Range{0, share}.shifted(index * share).within({0, from.rows});
  with_element_type(from.precision, [rows, source = from, target = to]<class Element>(Element) {
    constexpr Index kBytes = sizeof(Element);
    for (Index row = rows.begin; row < rows.end; ++row) {
      std::memcpy(target.data + row * target.row_stride * kBytes,
                  source.data + row * source.row_stride * kBytes, kBytes);
    }
  });
}

void CopyTeam::close(bool copies) {
  for (int index = job_.threads - 1; index > 0; --index) {
    std::atomic<Part>& part = members_[index - 1].part;
    Part open = Part::open;
    if (part == open && part.compare_exchange_strong(open, Part::done) && copies) copy_part(index);
  }
  for (int index = 1; index < job_.threads; ++index) {
    for (Backoff backoff; members_[index - 1].part == Part::taken;) backoff.pause();
  }
}

void CopyTeam::copy(const MatrixView& from, const MatrixView& to, int threads) {
  grow(threads - 1);
  job_ = {from, to, std::min(threads, static_cast<int>(members_.size()) + 1)};
  // A signal handler may leave by longjmp, and no member may go on writing then.
  const ScopeExit on_jump([](void* team) { static_cast<CopyTeam*>(team)->close(false); }, this);
  for (int i = 0; i + 1 < job_.threads; ++i)
    members_[i].part.store(Part::open, std::memory_order_release);
  const int saved_errno = errno;
  // To ring for all would take longer than the copy. One that dozes off just now misses one part.
  for (int i = 0; i + 1 < job_.threads; ++i) {
    if (members_[i].is_asleep) members_[i].bell.ring();
  }
  errno = saved_errno;
  copy_part(0);
  close(true);
}

}  // namespace offblas
