#include "offload/worker/lending_engine.hpp"

namespace offblas {
namespace {

template <class Queue>
auto& pass_on(Queue& from, Queue& to) {
  to.push_back(std::move(from.front()));
  from.pop_front();
  return to.back();
}

}  // namespace

LendingEngine::LendingEngine(Direction direction, RingCounters& stream, Session& session,
                             Scoreboard& scoreboard)
    : access_(direction == Direction::up ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ),
      lent_to_(direction == Direction::up ? stream.consumed : stream.produced),
      copied_to_(direction == Direction::up ? stream.produced : stream.consumed),
      session_(session),
      scoreboard_(scoreboard),
      queue_(session.make_queue()) {}

void LendingEngine::accept(Index id, const Region& region) {
  waiting_.push_back({id, region, accepted_to_ += region.bytes});
}

bool LendingEngine::collect() {
  if (!mapping_.empty() && has_finished(mapping_.front().event)) {
    lent_to_ = pass_on(mapping_, lent_).end;
    return true;
  }
  if (returning_.empty() || !has_finished(returning_.front().event)) return false;
  session_.count_mapping(returning_.front().region.pool, -1);
  scoreboard_.finish(returning_.front().id);
  returning_.pop_front();
  return true;
}

void LendingEngine::take_back() {
  Loan& loan = pass_on(lent_, returning_);
  queue_.enqueueUnmapMemObject(session_.pools()[index_of(loan.region.pool)],
                               session_.shared_address(loan.region), nullptr, &loan.event);
}

void LendingEngine::drain() {
  queue_.finish();
  while (!mapping_.empty()) pass_on(mapping_, lent_);
  while (!lent_.empty()) take_back();
  queue_.finish();
}

bool LendingEngine::issue() {
  if (!lent_.empty() && lent_.front().end <= copied_to_) {
    take_back();
  } else if (!waiting_.empty() && scoreboard_.blockers(waiting_.front().id).empty() &&
             session_.may_map(waiting_.front().region.pool)) {
    Loan& loan = pass_on(waiting_, mapping_);
    session_.count_mapping(loan.region.pool, 1);
    const void* address =
        queue_.enqueueMapBuffer(session_.pools()[index_of(loan.region.pool)], CL_FALSE, access_,
                                static_cast<std::size_t>(loan.region.offset),
                                static_cast<std::size_t>(loan.region.bytes), nullptr, &loan.event);
    if (address != session_.shared_address(loan.region))
      throw std::runtime_error("the driver moved a shared buffer; set pipeline.direct to false");
  } else {
    return false;
  }
  queue_.flush();
  return true;
}

}  // namespace offblas
