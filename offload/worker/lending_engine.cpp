#include "offload/worker/lending_engine.hpp"

namespace offblas {
namespace {

// Moves the first element of `from` to the end of `to`, and returns a reference to it there.
template <class Queue>
auto& move_oldest(Queue& from, Queue& to) {
  to.push_back(std::move(from.front()));
  from.pop_front();
  return to.back();
}

}  // namespace

void LendingEngine::accept(Index id, const Region& region) {
  waiting_.push_back({.id = id, .region = region, .end = accepted_bytes_ += region.bytes});
}

bool LendingEngine::collect() {
  if (!mapping_.empty() && has_finished(mapping_.front().event)) {
    worker_position_ = move_oldest(mapping_, mapped_).end;
    return true;
  }
  if (unmapping_.empty() || !has_finished(unmapping_.front().event)) return false;
  session_.count_mapping(unmapping_.front().region.pool, -1);
  scoreboard_.finish(unmapping_.front().id);
  unmapping_.pop_front();
  return true;
}

void LendingEngine::unmap_oldest() {
  MappedTransfer& transfer = move_oldest(mapped_, unmapping_);
  queue_.enqueueUnmapMemObject(session_.pools()[index_of(transfer.region.pool)],
                               session_.shared_address(transfer.region), nullptr, &transfer.event);
}

void LendingEngine::drain() {
  queue_.finish();
  while (!mapping_.empty()) move_oldest(mapping_, mapped_);
  while (!mapped_.empty()) unmap_oldest();
  queue_.finish();
}

bool LendingEngine::issue() {
  if (!mapped_.empty() && mapped_.front().end <= client_position_) {
    unmap_oldest();
  } else if (!waiting_.empty() && scoreboard_.blockers(waiting_.front().id).empty() &&
             session_.may_map(waiting_.front().region.pool)) {
    MappedTransfer& transfer = move_oldest(waiting_, mapping_);
    session_.count_mapping(transfer.region.pool, 1);
    const cl_map_flags access = is_upload_ ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
    const void* address = queue_.enqueueMapBuffer(
        session_.pools()[index_of(transfer.region.pool)], CL_FALSE, access,
        static_cast<std::size_t>(transfer.region.offset),
        static_cast<std::size_t>(transfer.region.bytes), nullptr, &transfer.event);
    if (address != session_.shared_address(transfer.region))
      throw std::runtime_error("the driver moved a shared buffer; set pipeline.direct to false");
  } else {
    return false;
  }
  queue_.flush();
  return true;
}

}  // namespace offblas
