#include "offload/worker/ring_engine.hpp"

namespace offblas {

bool RingEngine::collect() {
  if (in_flight_.empty() || !has_finished(in_flight_.front().event)) return false;
  const InFlight& done = in_flight_.front();
  session_.trace(done.span, {done.event});
  worker_position_ = done.end;
  if (done.finished_command) scoreboard_.finish(*done.finished_command);
  in_flight_.pop_front();
  return true;
}

Index RingEngine::issuable_bytes(const Waiting& next) const {
  // With this many transfers queued in the driver, the host-device link never waits for this
  // thread.
  constexpr std::size_t kMaxInFlight = 3;
  if (in_flight_.size() >= kMaxInFlight || !scoreboard_.blockers(next.id).empty()) return 0;
  // An upload may go as far as the client has filled the ring, and a download as far as the ring
  // has room. The client's counter is in shared memory and may hold any value, so it is clamped.
  const Index limit =
      is_upload_ ? std::max(client_position_.load(), issued_position_)
                 : std::clamp<Index>(client_position_, 0, issued_position_) + pipeline_.ring_bytes;
  const Index wanted = std::min({next.remaining.bytes, pipeline_.transfer_bytes,
                                 pipeline_.ring_bytes - issued_position_ % pipeline_.ring_bytes});
  const Index possible = std::min(wanted, limit - issued_position_);
  // Short transfers use the link inefficiently. One is issued only if the link would otherwise soon
  // be idle: the fewer transfers are in flight, the shorter it may be.
  const Index worthwhile = in_flight_.size() > 1 ? wanted : wanted / 4;
  return in_flight_.empty() || possible >= worthwhile ? possible : 0;
}

bool RingEngine::issue() {
  const Index bytes = waiting_.empty() ? 0 : issuable_bytes(waiting_.front());
  if (bytes <= 0) return false;
  Region& remaining = waiting_.front().remaining;
  const cl::Buffer& buffer = session_.pools()[index_of(remaining.pool)];
  const auto offset = static_cast<std::size_t>(remaining.offset);
  const auto size = static_cast<std::size_t>(bytes);
  std::byte* memory = ring_ + issued_position_ % pipeline_.ring_bytes;
  const Activity activity = is_upload_ ? Activity::upload : Activity::download;
  InFlight transfer{.span = session_.begin_span(activity, 0, bytes),
                    .end = issued_position_ + bytes};
  if (is_upload_) {
    queue_.enqueueWriteBuffer(buffer, CL_FALSE, offset, size, memory, nullptr, &transfer.event);
  } else {
    queue_.enqueueReadBuffer(buffer, CL_FALSE, offset, size, memory, nullptr, &transfer.event);
  }
  queue_.flush();
  issued_position_ += bytes;
  remaining.offset += bytes;
  remaining.bytes -= bytes;
  if (remaining.bytes == 0) {
    transfer.finished_command = waiting_.front().id;
    waiting_.pop_front();
  }
  in_flight_.push_back(std::move(transfer));
  return true;
}

}  // namespace offblas
