#include "offload/protocol/socket.hpp"

#include <poll.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace offblas {
namespace {

constexpr int kKind = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr std::size_t kMaxDescriptors = 4;
using Control =
    std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred))>;

Descriptor with_credentials(int number) {
  const int on = 1;
  if (number >= 0) setsockopt(number, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  return Descriptor(number);
}

Descriptor socket_at(const std::string& address, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor made = with_credentials(socket(AF_UNIX, kKind, 0));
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
  socketpair(AF_UNIX, kKind, 0, ends.data());
  return {with_credentials(ends[0]), with_credentials(ends[1])};
}

Descriptor accept_own_user(int listener) {
  Descriptor accepted =
      with_credentials(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  return accepted && peer_of(accepted.get()).uid == geteuid() ? std::move(accepted) : Descriptor();
}

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool send_message(int socket, std::string_view text, const std::vector<int>& descriptors) {
  alignas(cmsghdr) Control control{};
  iovec part{const_cast<char*>(text.data()), text.size()};
  msghdr message{nullptr, 0, &part, 1, nullptr, 0, 0};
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
  alignas(cmsghdr) Control control{};
  iovec part{text.data(), text.size()};
  msghdr raw{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  const ssize_t count = recvmsg(socket, &raw, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) return std::nullopt;
  Message message{{text.data(), static_cast<std::size_t>(count)}, {}};
  // Some sandboxes answer SO_PEERCRED with the asker's own ids, but pass these on faithfully.
  ucred sender{0, static_cast<uid_t>(-1), 0};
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
