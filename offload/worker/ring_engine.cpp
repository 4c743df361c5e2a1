#include "offload/worker/ring_engine.hpp"

namespace offblas {
namespace {

// Enough that the link never waits for this thread.
constexpr std::size_t kMaxInFlight = 3;

}  // namespace

RingEngine::RingEngine(Direction direction, RingCounters& stream, std::byte* ring,
                       const PipelineParameters& pipeline, Session& session, Scoreboard& scoreboard)
    : direction_(direction),
      stream_(stream),
      ring_(ring),
      pipeline_(pipeline),
      session_(session),
      scoreboard_(scoreboard),
      queue_(session.make_queue()) {}

bool RingEngine::collect() {
  if (in_flight_.empty() || !has_finished(in_flight_.front().event)) return false;
  const InFlight& done = in_flight_.front();
  session_.trace(done.span, {done.event});
  (direction_ == Direction::up ? stream_.consumed : stream_.produced) = done.end;
  if (done.finishes) scoreboard_.finish(*done.finishes);
  in_flight_.pop_front();
  return true;
}

Index RingEngine::issuable_bytes(const Waiting& next) const {
  if (in_flight_.size() >= kMaxInFlight || !scoreboard_.blockers(next.id).empty()) return 0;
  // The client may have written anything there.
  const Index limit =
      direction_ == Direction::up
          ? std::max(stream_.produced.load(), position_)
          : std::clamp<Index>(stream_.consumed, 0, position_) + pipeline_.ring_bytes;
  const Index wanted = std::min({next.rest.bytes, pipeline_.transfer_bytes,
                                 pipeline_.ring_bytes - position_ % pipeline_.ring_bytes});
  const Index possible = std::min(wanted, limit - position_);
  // Short transfers waste the link, so one goes out only when the link would soon stand idle.
  const Index worthwhile = in_flight_.size() > 1 ? wanted : wanted / 4;
  return in_flight_.empty() || possible >= worthwhile ? possible : 0;
}

bool RingEngine::issue() {
  const Index bytes = waiting_.empty() ? 0 : issuable_bytes(waiting_.front());
  if (bytes <= 0) return false;
  Region& rest = waiting_.front().rest;
  const cl::Buffer& buffer = session_.pools()[index_of(rest.pool)];
  const auto offset = static_cast<std::size_t>(rest.offset);
  const auto size = static_cast<std::size_t>(bytes);
  std::byte* memory = ring_ + position_ % pipeline_.ring_bytes;
  InFlight transfer{
      {},
      session_.begin_span(direction_ == Direction::up ? Activity::upload : Activity::download, 0,
                          bytes),
      position_ + bytes,
      std::nullopt};
  if (direction_ == Direction::up) {
    queue_.enqueueWriteBuffer(buffer, CL_FALSE, offset, size, memory, nullptr, &transfer.event);
  } else {
    queue_.enqueueReadBuffer(buffer, CL_FALSE, offset, size, memory, nullptr, &transfer.event);
  }
  queue_.flush();
  position_ += bytes;
  rest.offset += bytes;
  rest.bytes -= bytes;
  if (rest.bytes == 0) {
    transfer.finishes = waiting_.front().id;
    waiting_.pop_front();
  }
  in_flight_.push_back(std::move(transfer));
  return true;
}

}  // namespace offblas
