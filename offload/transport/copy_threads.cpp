#include "offload/transport/copy_threads.hpp"

#include "offload/transport/quiet_thread.hpp"

namespace offblas {

CopyThreads::CopyThreads(int count, Doorbell& bell, std::chrono::microseconds spin,
                         std::function<bool(int thread)> work)
    : bell_(bell), spin_(spin), work_(std::move(work)) {
  threads_.reserve(count);
  try {
    for (int i = 0; i < count; ++i)
      threads_.push_back(quiet_thread("offblas-copy", [this, i] { run(i); }));
  } catch (const std::exception&) {
    // A thread that cannot be started is no error: with fewer threads, copying is only slower.
  }
}

CopyThreads::~CopyThreads() {
  stopping_ = true;
  bell_.ring();
  activation_bell_.ring();
  for (std::thread& thread : threads_) thread.join();
}

void CopyThreads::set_active_count(int count) {
  if (active_count_.exchange(count) < count) activation_bell_.ring();
}

void CopyThreads::run(int index) {
  using namespace std::chrono_literals;
  for (;;) {
    const std::uint32_t seen = bell_.rings(), activations = activation_bell_.rings();
    if (stopping_) return;
    if (index >= active_count_) {
      activation_bell_.wait(activations, 0us, 1h);
    } else if (!work_(index)) {
      bell_.wait(seen, spin_, 1h);
    } else if (index >= active_count_) {
      // This thread was deactivated while it worked. Wake the active threads, so that they take any
      // further work that its last piece has made possible.
      bell_.ring();
    }
  }
}

}  // namespace offblas
