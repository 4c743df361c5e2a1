#pragma once

#include <mutex>
#include <thread>

#include "tuner/context.hpp"

namespace offblas::cli {

// Shows the progress of `offblas tune` on standard error, as one line for each event. On a
// terminal, a progress bar below the lines also shows how much of the time budget is left.
class Progress final : public TuningListener {
 public:
  explicit Progress(const Budget& budget);

  void device_chosen(std::size_t index, const DeviceState& device) override;
  void stage_began(const std::string& stage) override;
  void said(const std::string& news) override;

 private:
  // Prints a line in the progress bar's place. The bar reappears below it at the next redraw.
  void print(const std::string& line);

  const Budget& budget_;
  const bool has_bar_;
  // Guards `stage_`, and keeps the bar's redrawing from interleaving with printed lines.
  std::mutex mutex_;
  std::string stage_ = "finding the device";
  // Redraws the progress bar five times a second. It is declared last, so that it is joined before
  // the members that it uses are destroyed.
  std::jthread bar_thread_;
};

}  // namespace offblas::cli
