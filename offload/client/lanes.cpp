#include "offload/client/lanes.hpp"

#include "offload/client/quiet_thread.hpp"

namespace offblas {

Lanes::Lanes(int count, Doorbell& bell, std::chrono::microseconds spin, std::function<bool()> work)
    : bell_(bell), spin_(spin), work_(std::move(work)) {
  threads_.reserve(count);
  try {
    for (int i = 0; i < count; ++i)
      threads_.push_back(quiet_thread("offblas-lane", [this] { run(); }));
  } catch (const std::exception&) {
    // Fewer lanes are only slower.
  }
}

Lanes::~Lanes() {
  stopping_ = true;
  bell_.ring();
  for (std::thread& thread : threads_) thread.join();
}

void Lanes::run() {
  for (std::uint32_t seen = bell_.rings(); !stopping_; seen = bell_.rings()) {
    if (!work_()) bell_.wait(seen, spin_, std::chrono::hours(1));
  }
}

}  // namespace offblas
