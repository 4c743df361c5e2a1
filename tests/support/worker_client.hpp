#pragma once

#include <sys/types.h>

#include "offload/device_blas/device_session.hpp"

namespace offblas::test {

// For the child of a Sandbox, with its variables.

// Where this process's shared worker listens. Empty if it would have a private one.
std::string own_worker_address();

// Throws if no worker answers there.
std::shared_ptr<const Board> own_worker_board();

// Greeted, but without a device. It has a private worker if the shared one has refused it.
std::unique_ptr<WorkerConnection> shared_connection();

// A client of that worker that a test drives by hand. It is in a call until it is released.
std::unique_ptr<DeviceSession> shared_session(int copy_threads = 1);

void expect_right_product(DeviceSession& session);

// The library's own mapping, the only one of that size.
Channel& library_channel();

// Another process, running `body`. It is killed if it has not been joined.
class Forked {
 public:
  explicit Forked(const std::function<void()>& body);
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked();

  pid_t id() const { return id_; }

  // Expects that its expectations held.
  void join();

  void await_stop() const;

 private:
  pid_t id_;
};

}  // namespace offblas::test
