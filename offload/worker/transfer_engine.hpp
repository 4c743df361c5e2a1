#pragma once

#include "offload/worker/scoreboard.hpp"
#include "offload/worker/session.hpp"

namespace offblas {

// Carries out either the Upload or the Download commands of one client, in order, on an OpenCL
// queue of its own. The data of all those commands forms one byte stream. The client's server
// thread drives the engine by polling `collect` and `issue`.
class TransferEngine {
 public:
  TransferEngine(Direction direction, Session& session, Scoreboard& scoreboard)
      : is_upload_(direction == Direction::up), session_(session), scoreboard_(scoreboard) {}
  virtual ~TransferEngine() = default;

  // Takes on the transfer command that has number `id` in the scoreboard, to be started later.
  virtual void accept(Index id, const Region& region) = 0;

  // `collect` handles an operation that the driver has completed, and `issue` hands the driver the
  // next operation if one can start. Each returns whether it did anything.
  virtual bool collect() = 0;
  virtual bool issue() = 0;

  // Whether an operation is pending in the driver. The caller must then keep polling, because the
  // driver does not wake the thread on completion.
  virtual bool is_busy() const = 0;

  // Replaces the OpenCL queue, so that a change in tracing takes effect. No transfer may be
  // pending.
  void renew_queue() { queue_ = session_.make_queue(); }

  // Blocks until the driver no longer uses the client's memory. The engine may not be used
  // afterwards.
  virtual void drain() { queue_.finish(); }

 protected:
  const bool is_upload_;
  Session& session_;
  Scoreboard& scoreboard_;
  cl::CommandQueue queue_ = session_.make_queue();
  RingCounters& stream_ = is_upload_ ? session_.channel().uploads : session_.channel().downloads;

  // How far into the byte stream the worker and the client have each got. The client produces the
  // bytes of an upload and the worker consumes them. For a download the roles are reversed.
  Counter& worker_position_ = is_upload_ ? stream_.consumed : stream_.produced;
  const Counter& client_position_ = is_upload_ ? stream_.produced : stream_.consumed;
};

}  // namespace offblas
