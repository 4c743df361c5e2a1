#include "offload/worker/listener.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <thread>

#include "offload/protocol/inheritance.hpp"
#include "offload/protocol/socket.hpp"
#include "offload/worker/server.hpp"
#include "system/clock.hpp"

namespace offblas {
namespace {

constexpr Seconds kWaitForFirstClient = 5;
constexpr Seconds kWaitForCallsOnStop = 2;
constexpr std::size_t kMaxSilentConnections = 256;
constexpr off_t kMaxOutputBytes = 1 << 20;

void run_session(Worker& worker, const std::shared_ptr<Client>& client) try {
  serve(worker, *client);
} catch (const std::exception& error) {
  end_with(error);
}

class Listener {
 public:
  Listener(Worker& worker, Descriptor socket) : worker_(worker) {
    if (!worker.options.is_shared()) {
      silent_.push_back(std::move(socket));
      return;
    }
    socket_ = std::move(socket);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    stop_signal_ = Descriptor(signalfd(-1, &stop, SFD_CLOEXEC));
  }

  void run() {
    while (!is_done()) {
      std::vector<pollfd> signs{
          {std::exchange(pauses_accepting_, false) ? -1 : socket_.get(), POLLIN, 0},
          {stop_signal_.get(), POLLIN, 0}};
      for (const Watched& each : clients_) {
        // A client says nothing after its hello. A fork of it may have kept the socket open.
        signs.push_back({each.client->socket.get(), POLLIN, 0});
        signs.push_back({each.process.get(), POLLIN, 0});
      }
      for (const Descriptor& connection : silent_) signs.push_back({connection.get(), POLLIN, 0});
      poll(signs.data(), signs.size(), 250);

      const pollfd* sign = signs.data() + 2;
      for (const Watched& each : clients_) {
        if ((sign[0].revents | sign[1].revents) != 0) dismiss(*each.client);
        sign += 2;
      }
      std::erase_if(clients_, [](const Watched& each) { return each.client->has_gone.load(); });
      for (Descriptor& connection : silent_) {
        if (sign++->revents != 0) greet(std::exchange(connection, Descriptor()));
      }
      std::erase_if(silent_, [](const Descriptor& connection) { return !connection; });
      if (signs[0].revents != 0) accept();
      if (signs[1].revents != 0) stop();
      // A talkative driver must not fill the memory.
      if (lseek(STDERR_FILENO, 0, SEEK_END) > kMaxOutputBytes)
        static_cast<void>(ftruncate(STDERR_FILENO, 0) != 0);
    }
  }

 private:
  struct Watched {
    std::shared_ptr<Client> client;
    Descriptor process;
  };

  bool is_done() const {
    if (!worker_.options.is_shared()) return clients_.empty() && silent_.empty();
    if (worker_.is_stopping) return clients_.empty() || now() > deadline_;
    if (!clients_.empty()) return false;
    return now() >
           (worker_.options.lingers ? std::max(deadline_, worker_.stays_until()) : deadline_);
  }

  // Whether a further client would leave the driver its reserve of descriptors.
  bool has_descriptors_for_client() const {
    constexpr std::size_t kPerClient = 3;  // Its socket, its process and its rings.
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    const std::size_t taken = kPerClient * (clients_.size() + 1) + silent_.size() +
                              static_cast<std::size_t>(worker_.board.spare_rings.load());
    return taken + kReservedDescriptors <= files.rlim_cur;
  }

  void accept() {
    errno = 0;
    if (Descriptor connection = accept_own_user(socket_.get()))
      silent_.push_back(std::move(connection));
    // The connection stays in the socket's queue, so polling for it again at once would spin.
    pauses_accepting_ = errno == EMFILE || errno == ENFILE;
    // The newest always stays: it may only be asking, as `offblas stop` does.
    if (silent_.size() > (has_descriptors_for_client() ? kMaxSilentConnections : 1))
      silent_.erase(silent_.begin());
  }

  Board::Client* free_entry() const {
    Board& board = worker_.board;
    const auto found = std::ranges::find(
        board.entries, 0, [](const Board::Client& entry) { return entry.process.load(); });
    if (found == board.entries.end()) return nullptr;
    board.entries_used =
        std::max<std::size_t>(board.entries_used, found - board.entries.begin() + 1);
    return &*found;
  }

  // Whoever is not greeted finds the socket closed, and starts a worker of its own.
  void greet(Descriptor connection) try {
    const std::optional<Message> hello = receive_message(connection.get());
    if (!hello || hello->has_lost_descriptors) return;
    const int socket = connection.get();
    const std::vector<int> files{worker_.board_file.get(), STDERR_FILENO};
    if (hello->descriptors.empty()) {
      send_message(socket, kProtocol, files);
      return;
    }
    const int channel = hello->descriptors.front().get();
    Board::Client* entry = free_entry();
    if (hello->text != kProtocol || hello->sender <= 0 || entry == nullptr ||
        !is_shared_memory(channel, sizeof(Channel)))
      return;
    if (worker_.options.is_shared() && !has_descriptors_for_client()) return;
    const auto client =
        std::make_shared<Client>(std::move(connection), channel, *entry, hello->sender);
    send_message(socket, kProtocol, files);
    std::thread(run_session, std::ref(worker_), client).detach();
    clients_.push_back({client, watch_process(hello->sender)});
    if (!worker_.is_stopping) deadline_ = 0;
  } catch (const std::system_error&) {
    // No memory or thread is left for this one, but the others go on.
  }

  static void dismiss(Client& client) {
    client.has_gone = true;
    client.channel.worker_bell.ring();
  }

  // The address is free at once for a successor.
  void stop() {
    socket_ = Descriptor();
    stop_signal_ = Descriptor();
    silent_.clear();
    deadline_ = now() + kWaitForCallsOnStop;
    worker_.is_stopping = true;
    for (const Watched& each : clients_) each.client->channel.worker_bell.ring();
  }

  Worker& worker_;
  Descriptor socket_, stop_signal_;
  std::vector<Descriptor> silent_;  // They have yet to say hello.
  std::vector<Watched> clients_;
  bool pauses_accepting_ = false;  // For one round of polling.
  Seconds deadline_ = now() + kWaitForFirstClient;
};

}  // namespace

void listen_for_clients(Worker& worker, Descriptor socket) {
  // Drivers compile on the sessions' threads, and expect a stack like a main thread's.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  pthread_setattr_default_np(&attributes);
  Listener(worker, std::move(socket)).run();
}

// _exit, because drivers' exit handlers can hang.
void end_with(const std::exception& error) {
  write_whole(STDERR_FILENO, describe(error) + "\n");
  _exit(1);
}

}  // namespace offblas
