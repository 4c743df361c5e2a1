#include "system/write_watch/write_watch.hpp"

#include <cstring>
#include <mutex>

#include "system/clock.hpp"
#include "system/write_watch/page_protection.hpp"

namespace offblas {
namespace {

const std::byte* at_address(Index address) { return std::bit_cast<const std::byte*>(address); }

// Whether the bytes of `part` that lie in a saved copy, which was taken at `first`, are unchanged.
bool matches_copy(const std::vector<std::byte>& copy, Index first, Range part) {
  const Range common = part.within({first, first + std::ssize(copy)});
  return common.is_empty() ||
         std::memcmp(&copy[common.begin - first], at_address(common.begin), common.size()) == 0;
}

Range whole_pages_in(Range bytes) {
  const Index begin = std::min(round_up(bytes.begin, page_bytes()), bytes.end);
  return {begin, std::max(begin, bytes.end - bytes.end % page_bytes())};
}

}  // namespace

struct WriteWatch::Promise {
  Range bytes;
  std::atomic<bool> is_withdrawn = false;
};

// All watches and promises of the process. Watches may overlap, and then share their protection.
struct WriteWatch::Registry {
  std::shared_ptr<const Promise> promise_for(Range bytes) const {
    for (const auto& promise : promises) {
      if (promise->bytes.within(bytes) == bytes) return promise;
    }
    return nullptr;
  }

  std::mutex mutex;
  std::vector<WriteWatch*> watches;  // Those that rely on `protection`, even if they have ended.
  std::vector<std::shared_ptr<Promise>> promises;
  // Open while there are watches. Closing it returns the program's mappings to their former state.
  std::atomic<PageProtection*> protection = nullptr;
};

WriteWatch::Registry& WriteWatch::registry() {
  // The union keeps the registry from being destroyed at exit, when threads may still call BLAS.
  static constinit union Undestroyed {
    constexpr Undestroyed() : registry() {}
    ~Undestroyed() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.
    Registry registry;
  } storage;
  return storage.registry;
}

void WriteWatch::reset_in_child() {
  delete registry().protection.load();
  std::construct_at(&registry());
}

WriteWatch::WriteWatch(Range bytes)
    : bytes_(bytes), pages_(whole_pages_in(bytes)), process_(getpid()) {}

std::variant<std::unique_ptr<WriteWatch>, WatchObstacle> WriteWatch::begin(Range bytes) {
  std::unique_ptr<WriteWatch> watch(new WriteWatch(bytes));
  const std::lock_guard lock(registry().mutex);
  watch->promise_ = registry().promise_for(bytes);
  if (const auto obstacle = watch->promise_ ? std::nullopt : watch->protect()) return *obstacle;
  return watch;
}

std::optional<WatchObstacle> WriteWatch::protect() {
  Registry& all = registry();
  const auto survey = [&] {
    return ProcessSurvey::of(pages_, all.protection ? all.protection.load()->descriptor() : -1);
  };
  const ProcessSurvey before = survey();
  if (before.obstacle) return before.obstacle;
  if (const auto obstacle = PageProtection::obstacle_from_filter()) return obstacle;
  // Enrolling a mapping can make stale protection in it look valid again, as after the program has
  // moved other watched memory there. So broken watches must end first.
  for (WriteWatch* other : all.watches) {
    if (!other->pages_.within(before.mappings).is_empty() && other->is_broken())
      other->end_while_locked();
  }
  if (all.protection == nullptr) all.protection = PageProtection::open().release();
  if (all.protection == nullptr)
    return errno == EINVAL || errno == ENOSYS ? WatchObstacle::old_kernel : WatchObstacle::filtered;
  all.watches.push_back(this);
  const PageProtection& protection = *all.protection;
  if (!protection.enrol(before.mappings)) return WatchObstacle::not_private;
  // Protecting another watch's pages again would erase the evidence of a write to them.
  for_each_unshared_run([&](Range pages) { protection.protect(pages); });
  head_.assign(at_address(bytes_.begin), at_address(pages_.begin));
  tail_.assign(at_address(pages_.end), at_address(bytes_.end));
  const Seconds start = now();
  if (!are_pages_untouched(pages_)) return WatchObstacle::absent_pages;
  scan_seconds_ = now() - start;
  // From here on, pinning a page counts as a write to it. This second survey finds a driver that
  // another thread has opened since the first.
  return survey().obstacle;
}

// Visits the runs of this watch's pages on which no other watch relies.
void WriteWatch::for_each_unshared_run(const std::function<void(Range)>& visit) const {
  for (Index begin = pages_.begin; begin < pages_.end;) {
    Range next_shared{pages_.end, pages_.end};
    for (const WriteWatch* other : registry().watches) {
      const Range shared = other->pages_.within({begin, pages_.end});
      if (other != this && !other->has_ended_ && !shared.is_empty() &&
          shared.begin < next_shared.begin)
        next_shared = shared;
    }
    if (next_shared.begin > begin) visit({begin, next_shared.begin});
    begin = next_shared.end;
  }
}

// `has_ended_` is read after the scan, because the pages of a watch that has ended may already have
// been protected anew for another. A child that was cloned without fork's handlers still scans its
// parent's memory, which the process id reveals.
bool WriteWatch::are_pages_untouched(Range pages) const {
  return (pages.is_empty() || registry().protection.load()->is_untouched(pages)) && !has_ended_ &&
         getpid() == process_;
}

bool WriteWatch::is_broken() const {
  return has_ended_ || (promise_ ? promise_->is_withdrawn.load() : !are_pages_untouched(pages_));
}

bool WriteWatch::is_unchanged(Range part, const ParallelLoop& loop) const {
  if (promise_) return !is_broken();
  const Index page = page_bytes();
  const Range pages = pages_.within({part.begin - part.begin % page, round_up(part.end, page)});
  // Each thread scans for at least this long, so that waking it is worthwhile.
  constexpr Seconds kShortestPiece = 40e-6;
  constexpr Index kMostPieces = 8;
  const double share = static_cast<double>(part.size()) / static_cast<double>(bytes_.size());
  const Index pieces =
      std::clamp<Index>(static_cast<Index>(share * scan_seconds_ / kShortestPiece), 1, kMostPieces);
  const Index piece_bytes = round_up(ceil_div(pages.size(), pieces), page);
  std::atomic<bool> is_untouched = true;
  const auto scan_piece = [&](Index piece) {
    if (!are_pages_untouched(
            pages.within(Range{0, piece_bytes}.shifted(pages.begin + piece * piece_bytes))))
      is_untouched = false;
  };
  pieces > 1 ? loop(pieces, scan_piece) : scan_piece(0);
  return is_untouched && matches_copy(head_, bytes_.begin, part) &&
         matches_copy(tail_, pages_.end, part);
}

void WriteWatch::end() {
  const std::lock_guard lock(registry().mutex);
  end_while_locked();
}

void WriteWatch::end_while_locked() {
  const PageProtection* protection = registry().protection;
  if (has_ended_.exchange(true) || std::ranges::count(registry().watches, this) == 0) return;
  for_each_unshared_run([&](Range pages) { protection->unprotect(pages); });
}

WriteWatch::~WriteWatch() {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  end_while_locked();
  std::erase(all.watches, this);
  if (all.watches.empty()) delete all.protection.exchange(nullptr);
}

void WriteWatch::promise(Range bytes) {
  const std::lock_guard lock(registry().mutex);
  registry().promises.emplace_back(std::make_shared<Promise>())->bytes = bytes;
}

void WriteWatch::withdraw_promise(Range bytes) {
  const std::lock_guard lock(registry().mutex);
  auto& promises = registry().promises;
  const auto newest = std::find_if(promises.rbegin(), promises.rend(),
                                   [&](const auto& promise) { return promise->bytes == bytes; });
  if (newest == promises.rend()) return;
  (*newest)->is_withdrawn = true;
  promises.erase(std::next(newest).base());
}

bool WriteWatch::has_promise_for(Range bytes) {
  const std::lock_guard lock(registry().mutex);
  return registry().promise_for(bytes) != nullptr;
}

}  // namespace offblas
