#pragma once

#include "offload/protocol/channel.hpp"
#include "offload/worker/scoreboard.hpp"
#include "offload/worker/session.hpp"

namespace offblas {

// Serves the uploads or the downloads, in order.
class TransferEngine {
 public:
  virtual ~TransferEngine() = default;

  virtual void accept(Index id, const Region& region) = 0;

  // Each returns whether it did anything.
  virtual bool collect() = 0;
  virtual bool issue() = 0;

  // Whether it waits for the driver, which rings no bell.
  virtual bool is_busy() const = 0;

  // Only while it has nothing to do.
  virtual void renew_queue() = 0;

  // Waits until the driver has let go of the client's memory. Nothing else may follow.
  virtual void drain() = 0;
};

}  // namespace offblas
