#include <csignal>
#include <mutex>
#include <thread>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "system/files.hpp"
#include "system/text.hpp"
#include "tuner/tuner.hpp"
#include "tuning_db/fields.hpp"

namespace offblas::cli {
namespace {

// Set by the handler of SIGINT and SIGTERM, to make the tuner stop early.
std::atomic<bool> interrupted = false;

// Makes the first SIGINT or SIGTERM stop the tuner in an orderly way. A second one kills the
// process at once, which loses no results either, because the tuner stores each as soon as it finds
// it.
void finish_early_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

// Formats a time as minutes and seconds, such as "3:07", rounding up to a whole second.
std::string minutes(Seconds time) {
  const int whole = std::max(0, static_cast<int>(std::ceil(time)));
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

// Shows the progress of `offblas tune` on standard error, as one line for each event. On a
// terminal, a progress bar below the lines also shows how much of the time budget is left.
class Progress final : public TuningListener {
 public:
  explicit Progress(const Budget& budget) : budget_(budget), has_bar_(stderr_is_terminal()) {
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

  void device_chosen(std::size_t index, const DeviceState& device) override {
    const DeviceInfo& info = device.info;
    print(fmt::format("Tuning device {}: {} ({}), {} {}", index, info.name.str(),
                      name_of(info.type), info.platform.str(), info.driver.str()));
    print(fmt::format("Starting from the profile {}, for at most {}. Ctrl-C keeps what was found.",
                      device.profile.name(), minutes(budget_.total())));
  }

  void stage_began(const std::string& stage) override {
    print(fmt::format("{} {}", minutes(budget_.spent()), stage));
    const std::lock_guard lock(mutex_);
    stage_ = stage;
  }

  void said(const std::string& news) override {
    print(fmt::format("{}   {}", minutes(budget_.spent()), news.substr(0, news.find('\n'))));
  }

 private:
  // Prints a line in the progress bar's place. The bar reappears below it at the next redraw.
  void print(const std::string& line) {
    const std::lock_guard lock(mutex_);
    write_whole(STDERR_FILENO, (has_bar_ ? kClearLine : "") + printable(line) + "\n");
  }

  const Budget& budget_;
  const bool has_bar_;
  // Guards `stage_`, and keeps the bar's redrawing from interleaving with printed lines.
  std::mutex mutex_;
  std::string stage_ = "finding the device";
  // Redraws the progress bar five times a second. It is declared last, so that it is joined before
  // the members that it uses are destroyed.
  std::jthread bar_thread_;
};

// Parses the values of --precision, such as "d" or "sz", keeping their order and dropping repeats.
std::vector<Precision> parse_precisions(const std::vector<std::string>& words) {
  std::vector<Precision> precisions;
  for (const std::string& word : words) {
    for (const char letter : folded(word)) {
      const std::optional<Precision> precision = precision_of(letter);
      if (!precision)
        throw std::invalid_argument("cannot read the precision \"" + word +
                                    "\": expected s, d, c or z");
      if (std::ranges::count(precisions, *precision) == 0) precisions.push_back(*precision);
    }
  }
  return precisions;
}

// Turns the command-line options into the tuner's request. Without --precision, all precisions are
// tuned, or with --from-report those that occur in the report.
TuningRequest request_from(const TuneOptions& options) {
  TuningRequest request{settings_from_environment(), parse_precisions(options.precisions)};
  request.resumes = !options.fresh;
  request.most_kernels = options.most_kernels;
  if (!options.report.empty())
    request.shapes = shapes_in_report(options.report, request.settings.log);
  if (request.precisions.empty()) {
    request.precisions = parse_precisions({"dszc"});
    if (!options.report.empty()) {
      std::erase_if(request.precisions,
                    [&](Precision each) { return request.shapes[index_of(each)].empty(); });
    }
  }
  // Each --shape applies to every precision, with the same weight as that precision's first shape.
  for (const std::string& text : options.shapes) {
    for (Shapes& shapes : request.shapes) {
      shapes.push_back({parse_shape(text).sizes, shapes.empty() ? 1 : shapes.front().weight});
    }
  }
  return request;
}

// Converts one precision's figures from before or after tuning to JSON. A figure that was not
// measured is null.
Json json_of(const TuningFigures& figures) {
  const auto if_measured = [](double value) { return value > 0 ? Json(rounded(value)) : Json(); };
  return {{"kernel", figures.kernel ? Json(fields_of(*figures.kernel)) : Json()},
          {"gflops", if_measured(figures.flops_rate / 1e9)},
          {"whole_call_seconds", if_measured(figures.whole_call)},
          {"crossover", or_null(figures.crossover)}};
}

Json json_of(const TuningResult& result) {
  Json output{{"device", result.device.name.str()},
              {"interrupted", interrupted.load()},
              {"candidates", result.candidates_tried},
              {"precisions", Json::object()},
              {"failures", Json::array()},
              {"files", result.files}};
  for (const auto& row : result.rows) {
    output["precisions"][std::string{letter_of(row.precision)}] = {
        {"case", row.timed_case}, {"before", json_of(row.before)}, {"after", json_of(row.after)}};
  }
  for (const Failure& failure : result.failures) {
    output["failures"].push_back({{"candidate", failure.candidate}, {"reason", failure.reason}});
  }
  return output;
}

void print_table(const TuningResult& result) {
  fmt::print("\n");
  print_line("{}: {} candidates tried", result.device.name.str(), result.candidates_tried);
  if (!result.failures.empty()) fmt::print("\nThese failed, and were passed over:\n");
  for (const auto& [candidate, reason] : result.failures)
    print_line("  {}: {}", candidate, reason.substr(0, reason.find('\n')));
  const auto line = [](const auto&... cells) {
    fmt::print("{:<24}{:<8}{:>10}{:>10}{:>11}  {}\n", cells...);
  };
  const auto number = [](double value, int digits) {
    return value > 0 ? fmt::format("{:.{}f}", value, digits) : "-";
  };
  fmt::print("\n");
  line("", "", "kernel", "call", "", "");
  line("", "", "GFLOP/s", "ms", "crossover", "kernel");
  for (const auto& row : result.rows) {
    for (const TuningFigures* figures : {&row.before, &row.after}) {
      const bool is_before = figures == &row.before;
      line(is_before ? row.timed_case : "", is_before ? "before" : "after",
           number(figures->flops_rate / 1e9, 1), number(figures->whole_call * 1e3, 2),
           figures->crossover ? std::to_string(*figures->crossover) : "never",
           figures->kernel ? describe(*figures->kernel) : "none works");
    }
  }
  fmt::print("\nThe crossover is the size from which a square GEMM goes to the device.\n");
  print_line("Stored in {}", fmt::join(result.files, " and "));
  if (interrupted) fmt::print("Interrupted. The next run goes on from here.\n");
}

}  // namespace

int run_tuner(const TuneOptions& options, bool as_json) {
  const TuningRequest request = request_from(options);
  finish_early_on_signals();
  Budget budget(options.budget, interrupted);
  // The lambda ends the progress display, which erases its bar, before the results are printed.
  const TuningResult result = [&] {
    Progress progress(budget);
    return tune(request, budget, progress);
  }();
  as_json ? print_json(json_of(result)) : print_table(result);
  if (interrupted) return 128 + SIGINT;
  if (std::ranges::any_of(result.rows,
                          [](const auto& row) { return row.after.kernel.has_value(); }))
    return 0;
  throw std::runtime_error(
      result.failures.empty()
          ? "nothing was tuned: the budget is too short, or the device lacks these precisions"
          : "no kernel works on this device; run `offblas doctor`");
}

}  // namespace offblas::cli
