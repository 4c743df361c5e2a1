#include "offload/transport/running_worker.hpp"

#include "offload/protocol/mapping.hpp"
#include "offload/protocol/worker_options.hpp"
#include "system/text.hpp"

namespace offblas {

std::shared_ptr<const Board> board_from_greeting(const Message& greeting) {
  if (greeting.text != kProtocol || greeting.descriptors.size() != 2 ||
      !is_shared_memory(greeting.descriptors[0].get(), sizeof(Board)))
    return nullptr;
  const auto memory = std::make_shared<Mapping>(greeting.descriptors[0].get(), /*offset=*/0,
                                                sizeof(Board), /*copies=*/1, PROT_READ);
  return {memory, &memory->as<Board>()};
}

std::optional<RunningWorker> ask_worker(const std::string& address, int milliseconds) {
  const Descriptor socket = connect_to(address);
  const ucred peer = peer_of(socket.get());
  if (!socket || peer.uid != geteuid()) return std::nullopt;
  if (send_message(socket.get(), kProtocol) && is_readable_within(socket.get(), milliseconds)) {
    const std::optional<Message> greeting = receive_message(socket.get());
    if (!greeting) return std::nullopt;
    return RunningWorker{greeting->sender, board_from_greeting(*greeting)};
  }
  // The worker has not answered, so only the socket's peer credentials identify it. Some sandboxes
  // report the asker's own process id there, which says nothing.
  return RunningWorker{peer.pid != getpid() ? peer.pid : 0};
}

std::set<std::string> socket_addresses_with_prefix(const std::string& prefix) {
  std::set<std::string> addresses;
  for (const std::string& line : split(read_file("/proc/net/unix", 1 << 26).value_or(""), '\n')) {
    if (const std::size_t at = line.find(" @" + prefix); at != std::string::npos)
      addresses.insert(line.substr(at + 2));
  }
  return addresses;
}

}  // namespace offblas
