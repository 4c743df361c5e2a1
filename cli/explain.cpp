#include "cli/commands.hpp"
#include "cli/forecast.hpp"
#include "cli/named_call.hpp"
#include "cli/output.hpp"
#include "system/text.hpp"
#include "workload/case.hpp"

namespace offblas::cli {
namespace {

bool is_size(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

// The call that is asked about.
struct Question {
  std::string text, routine;
  std::optional<Reason> never_offloaded;
  std::unique_ptr<Task> task;
  std::function<std::unique_ptr<Task>(Index)> square;
};

// The benchmark's cases can say more than a report does, such as a layout or a beta.
Question question_of(const Case& shape) {
  return {shape.text, shape.routine(), {}, shape.task(), [shape](Index size) {
            Case square = shape;
            square.sizes.fill(std::max<Index>(size, shape.is_spectral() ? 2 : 1));
            return square.task();
          }};
}

Question question_of(const std::vector<std::string>& words) {
  std::string text = words.at(0).find(':') == std::string::npos ? folded(words[0]) : words[0];
  for (std::size_t i = 1; i < words.size(); ++i)
    text += (i > 1 && is_size(words[i]) ? "x" : ":") + words[i];
  const std::vector<std::string> parts = split(text, ':');
  NamedCall call{parts.empty() ? "" : parts[0]};
  const std::optional<Reason> never_offloaded = call.never_offloaded();
  for (const std::string& size : split(parts.size() > 1 ? parts[1] : "", 'x'))
    call.sizes.push_back(is_size(size) && size.size() < 10 ? std::stol(size) : 0);
  // A case has at most two sizes, unless it is a gemm, and no flag for the diagonal.
  const bool has_more = parts.size() > 2 && parts[2].size() > 3 && std::isupper(parts[2][0]) != 0;
  if (is_case_routine(call.routine) && !has_more &&
      (call.sizes.size() < 3 || call.routine.ends_with("gemm")))
    return question_of(parse_case(text));
  if (call.sizes.empty() || parts.size() > 3)
    throw std::invalid_argument(
        "expected a routine, its sizes and perhaps its flags, as in dtrtrs 4000 100 LN");
  if (std::ranges::min(call.sizes) < 1)
    throw std::invalid_argument(call.routine + " needs sizes from 1 to 99,999,999");
  if (never_offloaded) return {text, call.routine, never_offloaded, {}, {}};
  if (parts.size() > 2) call.flags = parts[2];
  return {text, call.routine, {}, call.task(), [call](Index size) {
            return NamedCall{call.routine, call.flags, {std::max<Index>(size, 2)}}.task();
          }};
}

Json host_figures(const Task& task, const HostSpeed& host) {
  const HostTime time = host_time(task.work(), host);
  return {{"seconds", time.total},         {"computing_seconds", time.computing},
          {"memory_seconds", time.memory}, {"library", host.library},
          {"threads", host.threads},       {"measured", host.is_measured}};
}

// Null if the device cannot take the call whole.
Json device_figures(const Task& task, const Forecast& forecast) {
  const Precision precision = task.kernels().precision;
  const DeviceState& device = forecast.device();
  const auto plan = forecast.plan(task);
  if (!plan) return nullptr;
  const DeviceTime& time = plan->time;
  const Index rows = task.work().front().m;
  const TilePlan tiles =
      plan->tiles.empty() ? TilePlan{{}, rows, plan->blocking.block, rows} : plan->tiles.front();
  return {
      {"seconds", time.total},
      {"fixed_seconds", device.profile.call_seconds},
      {"copying_seconds", time.copying},
      {"computing_seconds", time.computing},
      {"bytes_up", time.bytes_up},
      {"bytes_down", time.bytes_down},
      {"start_seconds", device.profile.start_seconds},
      {"lanes", std::min(forecast.state().copy_threads, device.profile.pipeline.max_copy_threads)},
      {"kernel", describe(*plan)},
      {"block", {tiles.block_m, tiles.block_n, tiles.block_k}},
      {"measured", device.profile.precisions[index_of(precision)].is_measured}};
}

Json explanation(const Question& question, const Forecast& forecast) {
  const State& state = forecast.state();
  const Task* task = question.task.get();
  const Placement placement =
      task != nullptr ? place(*task, state) : Placement{Backend::host, *question.never_offloaded};
  Json crossover, largest;
  if (const auto sizes = task != nullptr ? offloaded_sizes(state, question.square) : std::nullopt) {
    crossover = sizes->smallest;
    if (sizes->largest < OffloadedSizes::kLargestTried) largest = sizes->largest;
  }
  return {{"case", question.text},
          {"device_name", forecast.has_device() ? Json(forecast.device().info.name.str()) : Json()},
          {"estimate_for", forecast.basis().empty() ? Json() : Json(forecast.basis())},
          {"decision", placement.backend == Backend::host ? "host" : "device"},
          {"reason", describe(placement.reason)},
          {"host", task != nullptr ? host_figures(*task, state.host) : Json()},
          {"device", task != nullptr ? device_figures(*task, forecast) : Json()},
          {"profile", forecast.device().profile.layers},
          {"crossover", crossover},
          {"largest_offloaded", largest}};
}

std::string crossover_text(const Json& all) {
  if (all["crossover"].is_null())
    return fmt::format("stays on the host at every size up to {}", OffloadedSizes::kLargestTried);
  const Json& largest = all["largest_offloaded"];
  return "goes to the device from size " + all["crossover"].dump() +
         (largest.is_null() ? "" : " to about " + largest.dump());
}

void print_text(const Json& all, const Question& question) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const auto ms = [](const Json& seconds) {
    return fmt::format("{:10.3f} ms", seconds.get<double>() * 1e3);
  };
  const auto row = [](const char* label, const std::string& time, const std::string& note = "") {
    print_line("{:<13}{}{}{}", label, time, note.empty() ? "" : "  ", note);
  };
  const auto trust = [](const Json& backend) {
    return backend["measured"] ? "measured here" : "not measured here; run `offblas tune`";
  };
  const bool is_estimate = !all["estimate_for"].is_null();
  if (is_estimate) print_line("Estimates for {}.", text(all["estimate_for"]));
  print_line("{}: {}, because {}", question.text, text(all["decision"]), text(all["reason"]));
  if (!question.task) return;
  fmt::print("\n");
  const Json& host = all["host"];
  row("host", ms(host["seconds"]),
      fmt::format("{} on {} threads, {}", text(host["library"]), host["threads"].dump(),
                  trust(host)));
  row("  computing", ms(host["computing_seconds"]));
  row("  memory", ms(host["memory_seconds"]));
  if (const Json& device = all["device"]; !device.is_null()) {
    row("device", ms(device["seconds"]),
        fmt::format("{}, {}", text(all["device_name"]), is_estimate ? "estimated" : trust(device)));
    row("  fixed", ms(device["fixed_seconds"]));
    row("  copying", ms(device["copying_seconds"]),
        fmt::format("{:.1f} MB up and {:.1f} MB down, on {} copy threads",
                    device["bytes_up"].get<double>() / 1e6,
                    device["bytes_down"].get<double>() / 1e6, device["lanes"].dump()));
    row("  computing", ms(device["computing_seconds"]),
        text(device["kernel"]) +
            (question.task->is_lapack() ? "; with the panels" : "; overlaps the copying"));
    row("  start-up", ms(device["start_seconds"]),
        "not included: once, and only if calls would repay it");
  }
  fmt::print("\n");
  print_line("profile      {}", fmt::join(all["profile"].get<std::vector<std::string>>(), " < "));
  fmt::print("crossover    a square {} {}\n", question.routine, crossover_text(all));
}

}  // namespace

int explain(const std::vector<std::string>& words, const std::string& profile, bool as_json) {
  const Question question = question_of(words);
  const Json all = explanation(question, Forecast(settings_from_environment(), profile));
  as_json ? print_json(all) : print_text(all, question);
  return 0;
}

}  // namespace offblas::cli
