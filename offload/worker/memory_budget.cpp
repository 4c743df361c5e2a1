#include "offload/worker/memory_budget.hpp"

namespace offblas {

MemoryBudget::Share::Share(MemoryBudget& budget, Board::Client& entry, Doorbell& bell)
    : budget_(budget), entry_(entry), bell_(bell) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.shares_.push_back(this);
}

MemoryBudget::Share::~Share() {
  set_resident(0);
  resize(0);
  const std::lock_guard lock(budget_.mutex_);
  std::erase(budget_.shares_, this);
}

bool MemoryBudget::Share::fits(Index bytes, bool counts_idle) const {
  Index taken = 0;
  for (const Share* other : budget_.shares_) {
    if (other == this) continue;
    const Board::Client& entry = other->entry_;
    if (counts_idle || entry.is_in_call != 0)
      taken += entry.device_bytes - (counts_idle ? 0 : entry.resident_bytes.load());
  }
  return bytes <= entry_.device_bytes || taken + bytes <= budget_.board_.memory_budget;
}

bool MemoryBudget::Share::resize(Index bytes) {
  const std::lock_guard lock(budget_.mutex_);
  if (!fits(bytes, /*counts_idle=*/true)) return false;
  entry_.device_bytes = bytes;
  budget_.shrunk_.notify_all();
  return true;
}

bool MemoryBudget::Share::reclaim_and_resize(Index bytes) {
  using namespace std::chrono_literals;
  {
    std::unique_lock lock(budget_.mutex_);
    ++budget_.waiting_;
    for (const Share* share : budget_.shares_) share->bell_.ring();
    budget_.shrunk_.wait_for(lock, 1s, [&] {
      return fits(bytes, /*counts_idle=*/true) || !fits(bytes, /*counts_idle=*/false);
    });
    --budget_.waiting_;
  }
  return resize(bytes);
}

}  // namespace offblas
