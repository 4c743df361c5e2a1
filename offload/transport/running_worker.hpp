#pragma once

#include <memory>
#include <set>

#include "offload/protocol/board.hpp"
#include "offload/protocol/socket.hpp"

namespace offblas {

// Maps the Board (a worker's read-only status page) that came with the worker's first message.
// Returns null if the message is malformed, or the worker is from a different build of offblas.
std::shared_ptr<const Board> board_from_greeting(const Message& greeting);

// What a process can learn about a shared worker without becoming its client.
struct RunningWorker {
  // The worker's process id, or zero if that cannot be determined.
  pid_t process = 0;

  // The worker's read-only status page. Null if the worker has not answered, or is from a different
  // build of offblas.
  std::shared_ptr<const Board> board{};
};

// Asks the worker at a socket address for its status, and waits up to `milliseconds` for the
// answer. Returns nothing unless a process of this user listens there. Never starts a worker.
std::optional<RunningWorker> ask_worker(const std::string& address, int milliseconds);

// Lists the abstract Unix socket addresses that are in use and begin with `prefix`.
std::set<std::string> socket_addresses_with_prefix(const std::string& prefix);

}  // namespace offblas
