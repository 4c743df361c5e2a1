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
    // Fewer copy threads are only slower.
  }
}

CopyThreads::~CopyThreads() {
  stopping_ = true;
  bell_.ring();
  call_up_.ring();
  for (std::thread& thread : threads_) thread.join();
}

void CopyThreads::employ(int count) {
  if (employed_.exchange(count) < count) call_up_.ring();
}

void CopyThreads::run(int index) {
  using namespace std::chrono_literals;
  for (;;) {
    const std::uint32_t seen = bell_.rings(), calls_up = call_up_.rings();
    if (stopping_) return;
    if (index >= employed_) {
      call_up_.wait(calls_up, 0us, 1h);
    } else if (!work_(index)) {
      bell_.wait(seen, spin_, 1h);
    } else if (index >= employed_) {
      bell_.ring();  // Whatever its last work has made possible is left to the others.
    }
  }
}

}  // namespace offblas
