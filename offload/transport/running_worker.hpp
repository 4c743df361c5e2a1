#pragma once

#include <memory>
#include <set>

#include "offload/protocol/board.hpp"
#include "offload/protocol/socket.hpp"

namespace offblas {

// The Board that came with a worker's greeting. Null if it is of another build.
std::shared_ptr<const Board> board_in(const Message& greeting);

// A shared worker, to a process that is not its client.
struct RunningWorker {
  pid_t process = 0;                     // Zero if it cannot be told.
  std::shared_ptr<const Board> board{};  // Null if it has not answered, or is of another build.
};

// Nothing unless a process of this user holds the address. It starts nothing.
std::optional<RunningWorker> ask_worker(const std::string& address, int milliseconds);

// The addresses in use that begin so.
std::set<std::string> addresses_with(const std::string& prefix);

}  // namespace offblas
