#include "offload/dispatch/resident_cache.hpp"

#include <utility>

#include "offload/transport/quiet_thread.hpp"
#include "system/clock.hpp"

namespace offblas {
namespace {

constexpr std::size_t kMostEntries = 2 * kResidentSlots;

// A watched matrix has many samples, of which each call compares a few.
constexpr std::size_t kSamplesOfWatchedMatrix = 1024;

// The pause between two looks at a watch. While the program overwrites a watched matrix, it may
// lose most of one pause to page faults. So the pause is a small share of the watch's age, but long
// beside the time of a look.
Seconds pause_between_looks(Seconds age, Seconds look) {
  return std::max(std::clamp(age / 32, 1e-3, 1.0), 10 * look);
}

}  // namespace

void ResidentCache::restart(Entry& entry) {
  const std::shared_ptr<ResidentCopy> copy = std::exchange(entry.copy, nullptr);
  if (copy) {
    copy->give_up();
    has_copies_to_free_ |= copy->is_on_device;
    news_.notify_one();
  }
  entry.history.restart(copy ? copy->upload_seconds.load() : 0);
  entry = {.lines = entry.lines, .history = entry.history};
}

std::shared_ptr<ResidentCache::Entry> ResidentCache::entry_for(const MatrixView& view) {
  const MatrixView lines = stored_lines(view);
  auto found = std::ranges::find_if(entries_, [&](const auto& each) {
    return each->copy && each->copy->is_on_device && !each->copy->is_lost &&
           place_within(each->lines, view);
  });
  if (found == entries_.end())
    found = std::ranges::find_if(entries_, [&](const auto& each) { return each->lines == lines; });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return entries_.front();
  }
  const auto fresh = std::make_shared<Entry>(Entry{lines});
  for (const auto& each : entries_) {
    // GMRES and Lanczos add a column to their basis at each step, and never pass the shorter one
    // again.
    const bool is_outgrown = each->lines.data == lines.data && place_within(lines, each->lines);
    if (is_outgrown) restart(*each);
    if (is_outgrown || (each->lines.rows == lines.rows && each->lines.cols == lines.cols))
      fresh->history.inherit_patience(each->history);
  }
  if (entries_.size() == kMostEntries) {
    // The matrices that pass by once must not push out the watched ones.
    const auto unwatched = std::find_if(entries_.rbegin(), entries_.rend(),
                                        [](const auto& each) { return !each->copy; });
    const auto oldest = std::prev(unwatched != entries_.rend() ? unwatched.base() : entries_.end());
    restart(**oldest);
    entries_.erase(oldest);
  }
  return entries_.emplace_front(fresh);
}

ResidentCache::Use ResidentCache::note_use(const MatrixView& view) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Entry> entry = entry_for(view);
  const bool is_lost = entry->copy && entry->copy->is_lost;
  if (is_lost || !entry->samples.match(view, place_within(entry->lines, view).value())) {
    restart(*entry);
    entry = entry_for(view);
  }
  if (entry->history.uses() == 0)
    entry->samples.draw(entry->lines, ElementSamples::kComparedAtOnce);
  entry->history.count_use();
  Use use{.entry = entry, .count = entry->history.uses(), .obstacle = entry->obstacle};
  if (entry->copy && entry->copy->is_on_device) {
    entry->history.count_resident_call();
    entry->last_wanted = now();
    use.copy = entry->copy;
    std::deque<MatrixView>& blocks = entry->recent_blocks;
    use.is_new_block = stored_lines(view) != entry->lines && std::ranges::count(blocks, view) == 0;
    if (use.is_new_block) blocks.push_front(view);
    if (blocks.size() > KeptSums::kMostViews) blocks.pop_back();
  }
  return use;
}

void ResidentCache::advance(Use& use, ResidentGain gain, Mode mode, Seconds idle) {
  const std::lock_guard lock(mutex_);
  Entry& entry = *use.entry;
  // Another thread's calls may have pushed the entry out, and nothing would end its watch then.
  if (std::ranges::count(entries_, use.entry) == 0) return;
  entry.last_wanted = now();
  entry.idle = idle;
  gain.watching = std::max(gain.watching, last_watch_seconds_);
  if (!entry.copy && entry.history.is_watch_due(
                         gain, mode, WriteWatch::has_promise_for(stored_addresses(entry.lines))))
    begin_watch(entry, gain);
  use.obstacle = entry.obstacle;
  if (entry.copy && entry.history.is_upload_due(gain, mode)) use.copy = entry.copy;
}

void ResidentCache::begin_watch(Entry& entry, const ResidentGain& gain) {
  if (!has_thread_) quiet_thread("offblas-watch", [this] { look_after_watches(); }).detach();
  has_thread_ = true;
  const Seconds start = now();
  auto outcome = WriteWatch::begin(stored_addresses(entry.lines));
  last_watch_seconds_ = now() - start;
  if (const auto* obstacle = std::get_if<WatchObstacle>(&outcome)) {
    entry.obstacle = *obstacle;
    return entry.history.note_failed_watch();
  }
  entry.samples.draw(entry.lines, kSamplesOfWatchedMatrix);
  entry.copy = std::make_shared<ResidentCopy>(entry.lines, std::move(std::get<0>(outcome)));
  entry.obstacle.reset();
  entry.watched_since = now();
  entry.history.note_watch(gain);
  news_.notify_one();
}

// The main function of the background thread, which ends when nothing is watched or left to free.
// It scans without the lock, so that no call waits for it.
void ResidentCache::look_after_watches() noexcept {
  std::unique_lock lock(mutex_);
  for (;;) {
    std::array<std::shared_ptr<Entry>, kMostEntries> entries;
    std::ranges::copy(entries_, entries.begin());
    Seconds youngest = INFINITY, looking = 0;
    for (const std::shared_ptr<Entry>& entry : entries) {
      const std::shared_ptr<ResidentCopy> copy = entry ? entry->copy : nullptr;
      if (!copy) continue;
      lock.unlock();
      bool is_broken = false;
      looking += seconds_of([&] { is_broken = copy->watch->is_broken(); });
      lock.lock();
      if (entry->copy != copy) continue;
      // The extra second lets an idle worker retire by itself first, which freeing a copy would
      // delay.
      if (is_broken || now() - entry->last_wanted > entry->idle + 1) restart(*entry);
    }
    if (std::exchange(has_copies_to_free_, false)) {
      lock.unlock();
      const bool has_freed = free_lost_copies_();
      lock.lock();
      has_copies_to_free_ |= !has_freed;
    }
    for (const auto& entry : entries_) {
      if (entry->copy) youngest = std::min(youngest, now() - entry->watched_since);
    }
    if (std::isinf(youngest) && !has_copies_to_free_) break;
    news_.wait_for(lock, std::chrono::duration<Seconds>(pause_between_looks(youngest, looking)));
  }
  has_thread_ = false;
}

}  // namespace offblas
