#include "cli/progress.hpp"

#include <fmt/format.h>

#include "cli/output.hpp"
#include "system/files.hpp"

namespace offblas::cli {
namespace {

// Formats a time as minutes and seconds, such as "3:07", rounding up to a whole second.
std::string minutes(Seconds time) {
  const int whole = std::max(0, static_cast<int>(std::ceil(time)));
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

Progress::Progress(const Budget& budget) : budget_(budget), has_bar_(stderr_is_terminal()) {
  if (!has_bar_) return;
  bar_thread_ = std::jthread([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
      constexpr int kWidth = 24;
      const int filled =
          std::min(kWidth, static_cast<int>(kWidth * budget_.spent() / budget_.total()));
      const std::lock_guard lock(mutex_);
      write_whole(STDERR_FILENO,
                  fmt::format("{}[{:<{}}] {} left, {}", kClearLine, std::string(filled, '#'),
                              kWidth, minutes(budget_.total() - budget_.spent()), stage_));
    }
    write_whole(STDERR_FILENO, kClearLine);
  });
}

void Progress::print(const std::string& line) {
  const std::lock_guard lock(mutex_);
  write_whole(STDERR_FILENO, (has_bar_ ? kClearLine : "") + printable(line) + "\n");
}

void Progress::device_chosen(std::size_t index, const DeviceState& device) {
  const DeviceInfo& info = device.info;
  print(fmt::format("Tuning device {}: {} ({}), {} {}", index, info.name.str(), name_of(info.type),
                    info.platform.str(), info.driver.str()));
  print(fmt::format("Starting from the profile {}, for at most {}. Ctrl-C keeps what was found.",
                    device.profile.name(), minutes(budget_.total())));
}

void Progress::stage_began(const std::string& stage) {
  print(fmt::format("{} {}", minutes(budget_.spent()), stage));
  const std::lock_guard lock(mutex_);
  stage_ = stage;
}

void Progress::said(const std::string& news) {
  print(fmt::format("{}   {}", minutes(budget_.spent()), news.substr(0, news.find('\n'))));
}

}  // namespace offblas::cli
