#pragma once

#include <mutex>
#include <thread>

#include "tuner/context.hpp"

namespace offblas::cli {

// Tells of a tuning run on standard error: in lines, and on a terminal with a bar below them.
class Progress final : public TuningListener {
 public:
  explicit Progress(const Budget& budget);

  void device_chosen(std::size_t index, const DeviceState& device) override;
  void stage_began(const std::string& stage) override;
  void said(const std::string& news) override;

 private:
  void print(const std::string& line);

  const Budget& budget_;
  const bool has_bar_;
  std::mutex mutex_;
  std::string stage_ = "finding the device";
  std::jthread painter_;
};

}  // namespace offblas::cli
