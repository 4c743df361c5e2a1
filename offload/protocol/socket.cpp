#include "offload/protocol/socket.hpp"

#include <poll.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace offblas {
namespace {

constexpr int kSocketType = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr std::size_t kMaxDescriptors = 4;  // The most file descriptors in one message.

// Credentials that match no user. They remain in place when the kernel supplies none.
constexpr ucred kUnknownPeer{.pid = 0, .uid = ~uid_t{0}, .gid = ~gid_t{0}};

// Room for a message's ancillary data: its file descriptors and its sender's credentials.
using ControlBuffer =
    std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred))>;

// Takes ownership of a socket, and has the kernel attach the sender's credentials to each message
// that arrives on it.
Descriptor with_credentials(int number) {
  const int on = 1;
  if (number >= 0) setsockopt(number, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  return Descriptor(number);
}

// Creates a socket and calls `attach`, which is bind or connect, with the abstract address. Returns
// an empty descriptor on failure.
Descriptor socket_at(const std::string& address, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor made = with_credentials(socket(AF_UNIX, kSocketType, 0));
  sockaddr_un name{AF_UNIX, {}};
  const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                           address.copy(name.sun_path + 1, sizeof name.sun_path - 1);
  const bool is_attached = made && attach(made.get(), reinterpret_cast<sockaddr*>(&name),
                                          static_cast<socklen_t>(size)) == 0;
  return is_attached ? std::move(made) : Descriptor();
}

}  // namespace

Descriptor listen_at(const std::string& address) {
  Descriptor bound = socket_at(address, bind);
  return bound && listen(bound.get(), SOMAXCONN) == 0 ? std::move(bound) : Descriptor();
}

Descriptor connect_to(const std::string& address) { return socket_at(address, connect); }

std::pair<Descriptor, Descriptor> connected_pair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, kSocketType, 0, ends.data());
  return {with_credentials(ends[0]), with_credentials(ends[1])};
}

Descriptor accept_own_user(int listener) {
  Descriptor accepted =
      with_credentials(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  return accepted && peer_of(accepted.get()).uid == geteuid() ? std::move(accepted) : Descriptor();
}

ucred peer_of(int socket) {
  ucred peer = kUnknownPeer;
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool send_message(int socket, std::string_view text, const std::vector<int>& descriptors) {
  alignas(cmsghdr) ControlBuffer control{};
  iovec part{const_cast<char*>(text.data()), text.size()};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  if (const std::size_t bytes = std::min(descriptors.size(), kMaxDescriptors) * sizeof(int)) {
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(bytes);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(bytes);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(text);
}

std::optional<Message> receive_message(int socket) {
  std::array<char, 256> text{};
  alignas(cmsghdr) ControlBuffer control{};
  iovec part{text.data(), text.size()};
  msghdr raw{};
  raw.msg_iov = &part;
  raw.msg_iovlen = 1;
  raw.msg_control = control.data();
  raw.msg_controllen = control.size();
  const ssize_t count = recvmsg(socket, &raw, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) return std::nullopt;
  Message message{{text.data(), static_cast<std::size_t>(count)}, {}};
  // Identify the sender by the credentials attached to the message. Some sandboxes answer
  // SO_PEERCRED with the asking process's own IDs, but pass SCM_CREDENTIALS on correctly.
  ucred sender = kUnknownPeer;
  for (cmsghdr* header = CMSG_FIRSTHDR(&raw); header != nullptr;
       header = CMSG_NXTHDR(&raw, header)) {
    if (header->cmsg_type == SCM_CREDENTIALS)
      std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    if (header->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(header) + at, sizeof number);
      message.descriptors.emplace_back(number);
    }
  }
  message.sender = sender.pid;
  message.has_lost_descriptors = (raw.msg_flags & MSG_CTRUNC) != 0;
  if (count == 0 || sender.uid != getuid()) return std::nullopt;
  return message;
}

bool is_readable_within(int socket, int milliseconds) {
  pollfd wanted{socket, POLLIN, 0};
  return poll(&wanted, 1, milliseconds) > 0;
}

}  // namespace offblas
