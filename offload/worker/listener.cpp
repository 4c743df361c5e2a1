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

// A shared worker exits if no client has connected this long after its start.
constexpr Seconds kWaitForFirstClient = 5;

// After SIGTERM, the worker gives running calls this long to finish before it exits.
constexpr Seconds kWaitForCallsOnStop = 2;

// The most connections that may be open without having sent their hello message.
constexpr std::size_t kMaxUngreetedConnections = 256;

// The size at which the worker empties the in-memory file that collects its stderr.
constexpr off_t kMaxOutputBytes = 1 << 20;

// The body of the thread that serves one client. An error that `serve` cannot confine to that
// client ends the whole worker.
void run_session(Worker& worker, const std::shared_ptr<Client>& client) try {
  serve(worker, *client);
} catch (const std::exception& error) {
  end_with(error);
}

// The event loop of the worker's main thread. It accepts connections, starts a thread for each
// client, notices when clients go away, and decides when the worker exits.
class Listener {
 public:
  Listener(Worker& worker, Descriptor socket) : worker_(worker) {
    if (!worker.options.is_shared()) {
      ungreeted_.push_back(std::move(socket));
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
      std::vector<pollfd> polled{
          {std::exchange(pauses_accepting_, false) ? -1 : socket_.get(), POLLIN, 0},
          {stop_signal_.get(), POLLIN, 0}};
      for (const WatchedClient& each : clients_) {
        // A client sends nothing after its hello, so a readable socket means that it has closed.
        // The process is watched too, because a forked child may keep the socket open after the
        // client has exited.
        polled.push_back({each.client->socket.get(), POLLIN, 0});
        polled.push_back({each.process.get(), POLLIN, 0});
      }
      for (const Descriptor& connection : ungreeted_)
        polled.push_back({connection.get(), POLLIN, 0});
      poll(polled.data(), polled.size(), 250);

      // The results for the clients follow those for the listening socket and the stop signal.
      const pollfd* next_result = polled.data() + 2;
      for (const WatchedClient& each : clients_) {
        if ((next_result[0].revents | next_result[1].revents) != 0) end_session(*each.client);
        next_result += 2;
      }
      std::erase_if(clients_,
                    [](const WatchedClient& each) { return each.client->has_gone.load(); });
      for (Descriptor& connection : ungreeted_) {
        if (next_result++->revents != 0) greet(std::exchange(connection, Descriptor()));
      }
      std::erase_if(ungreeted_, [](const Descriptor& connection) { return !connection; });
      if (polled[0].revents != 0) accept();
      if (polled[1].revents != 0) stop();
      // The worker's stderr is a file in memory, which a driver that prints a lot must not grow
      // without limit.
      if (lseek(STDERR_FILENO, 0, SEEK_END) > kMaxOutputBytes)
        static_cast<void>(ftruncate(STDERR_FILENO, 0) != 0);
    }
  }

 private:
  struct WatchedClient {
    std::shared_ptr<Client> client;
    Descriptor process;  // Becomes readable when the client's process exits.
  };

  // Whether the worker should exit now.
  bool is_done() const {
    if (!worker_.options.is_shared()) return clients_.empty() && ungreeted_.empty();
    if (worker_.is_stopping) return clients_.empty() || now() > deadline_;
    if (!clients_.empty()) return false;
    return now() >
           (worker_.options.lingers ? std::max(deadline_, worker_.stays_until()) : deadline_);
  }

  // Whether the worker can take one more client and still leave the OpenCL driver its reserve of
  // file descriptors.
  bool has_descriptors_for_client() const {
    // Each client takes a descriptor for its socket, its process and its ring buffers.
    constexpr std::size_t kPerClient = 3;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    const std::size_t taken = kPerClient * (clients_.size() + 1) + ungreeted_.size() +
                              static_cast<std::size_t>(worker_.board.spare_rings.load());
    return taken + kReservedDescriptors <= files.rlim_cur;
  }

  void accept() {
    errno = 0;
    if (Descriptor connection = accept_own_user(socket_.get()))
      ungreeted_.push_back(std::move(connection));
    // If the worker is out of file descriptors, the connection stays pending on the listening
    // socket. Polling that socket again at once would be a busy loop, so skip it for one round.
    pauses_accepting_ = errno == EMFILE || errno == ENFILE;
    // If too many connections have yet to say hello, drop the oldest. The newest is kept even when
    // descriptors are short, because it may only be a status request, such as `offblas stop` makes.
    if (ungreeted_.size() > (has_descriptors_for_client() ? kMaxUngreetedConnections : 1))
      ungreeted_.erase(ungreeted_.begin());
  }

  // Returns an unused client entry of the shared status board, or null if all are taken.
  Board::Client* free_entry() const {
    Board& board = worker_.board;
    const auto found = std::ranges::find(
        board.entries, 0, [](const Board::Client& entry) { return entry.process.load(); });
    if (found == board.entries.end()) return nullptr;
    board.entries_used =
        std::max<std::size_t>(board.entries_used, found - board.entries.begin() + 1);
    return &*found;
  }

  // Reads a new connection's hello message, answers it, and starts a thread for the client. A hello
  // without a descriptor is only a status request. A client that is refused finds its socket
  // closed, and starts a private worker instead.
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
    // The worker lacks the memory or a thread for the new client. It goes on serving the others.
  }

  // Tells the thread that serves a client that the client has gone, and wakes that thread.
  static void end_session(Client& client) {
    client.has_gone = true;
    client.channel.worker_bell.ring();
  }

  // Begins the shutdown after SIGTERM. Closing the listening socket frees its address at once for a
  // new worker, while the running calls get some time to finish.
  void stop() {
    socket_ = Descriptor();
    stop_signal_ = Descriptor();
    ungreeted_.clear();
    deadline_ = now() + kWaitForCallsOnStop;
    worker_.is_stopping = true;
    for (const WatchedClient& each : clients_) each.client->channel.worker_bell.ring();
  }

  Worker& worker_;
  Descriptor socket_, stop_signal_;    // The listening socket, and a signalfd for SIGTERM.
  std::vector<Descriptor> ungreeted_;  // Connections whose hello has yet to arrive.
  std::vector<WatchedClient> clients_;
  bool pauses_accepting_ = false;  // Leaves the listening socket out of the next poll.

  // The time after which a shared worker exits if it has no client or, during a shutdown, in any
  // case.
  Seconds deadline_ = now() + kWaitForFirstClient;
};

}  // namespace

void listen_for_clients(Worker& worker, Descriptor socket) {
  // The driver compiles kernels on the threads that serve clients, and its compiler expects as
  // large a stack as a main thread has. Make 8 MiB the default for new threads.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  pthread_setattr_default_np(&attributes);
  Listener(worker, std::move(socket)).run();
}

// The process ends by _exit instead of exit, because the exit handlers of OpenCL drivers can hang.
void end_with(const std::exception& error) {
  write_whole(STDERR_FILENO, describe(error) + "\n");
  _exit(1);
}

}  // namespace offblas
