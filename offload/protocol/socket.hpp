#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace offblas {

// Clients talk to worker processes over Unix domain sockets. The sockets are non-blocking, and the
// kernel attaches the sender's credentials to each message. Addresses are in Linux's abstract
// namespace, so an address leaves no file behind and vanishes with the worker that holds it.

// These create a listening socket, a connection to one, and a pair of connected sockets. On failure
// they return empty descriptors and set errno.
Descriptor listen_at(const std::string& address);
Descriptor connect_to(const std::string& address);
std::pair<Descriptor, Descriptor> connected_pair();

// Accepts a pending connection. Returns an empty descriptor on failure, or if the connecting
// process belongs to another user.
Descriptor accept_own_user(int listener);

// Returns the process, user and group IDs of whoever created the other end of the socket, as the
// kernel reports them.
ucred peer_of(int socket);

// A message received on a socket, with the file descriptors that were passed along with it.
struct Message {
  std::string text;
  std::vector<Descriptor> descriptors;
  pid_t sender = 0;

  // Whether the kernel dropped some of the passed descriptors, as it does when the receiver is at
  // its limit of open files.
  bool has_lost_descriptors = false;
};

// Sends a text and some file descriptors without blocking. Returns whether the message was sent.
bool send_message(int socket, std::string_view text, const std::vector<int>& descriptors = {});

// Receives one message without blocking. Returns nothing if the socket has closed, if no message is
// waiting, or if the message comes from another user.
std::optional<Message> receive_message(int socket);

// Waits up to `milliseconds` for a message to arrive or for the peer to close the socket, and
// returns whether either happened.
bool is_readable_within(int socket, int milliseconds);

}  // namespace offblas
