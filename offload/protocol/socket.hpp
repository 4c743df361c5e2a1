#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace offblas {

// The sockets between clients and workers. None blocks, and each message names its sender. An
// address is in Linux's abstract namespace, so it vanishes with the worker that holds it.

// These are empty, with errno set, on failure.
Descriptor listen_at(const std::string& address);
Descriptor connect_to(const std::string& address);
std::pair<Descriptor, Descriptor> connected_pair();

// Empty also if another user has connected.
Descriptor accept_own_user(int listener);

// Who made the other end, as the kernel tells.
ucred peer_of(int socket);

struct Message {
  std::string text;
  std::vector<Descriptor> descriptors;
  pid_t sender = 0;
  bool has_lost_descriptors = false;  // The receiver was at its limit of open files.
};

bool send_message(int socket, std::string_view text, const std::vector<int>& descriptors = {});

// Nothing if the socket has closed, or holds no message from this user.
std::optional<Message> receive_message(int socket);

// Whether a message, or the socket's end, arrives in time.
bool is_readable_within(int socket, int milliseconds);

}  // namespace offblas
