#include "cli/commands.hpp"
#include "cli/forecast.hpp"
#include "cli/output.hpp"
#include "system/text.hpp"
#include "workload/case.hpp"
#include "workload/named_call.hpp"

namespace offblas::cli {
namespace {

bool is_size(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

// The call that the user has asked `offblas explain` about.
struct Question {
  // The whole call, as in "dgemm:4096x4096x64", and the routine's name alone.
  std::string text, routine;
  // Set if the routine always runs on the host. `task` and `square_task` are then empty.
  std::optional<Reason> never_offloaded{};
  std::unique_ptr<Task> task{};
  // Makes a call of the same routine with all sizes equal to the argument. It is used to search for
  // the crossover, the size from which the routine goes to the device.
  std::function<std::unique_ptr<Task>(Index)> square_task{};
};

// Makes the question from a Case, the benchmark's description of a call. A Case can express more
// than a NamedCall can, such as a row-major layout or a value of beta.
Question question_of(const Case& shape) {
  const auto square_task = [shape](Index size) {
    Case square = shape;
    square.sizes.fill(std::max<Index>(size, shape.is_spectral() ? 2 : 1));
    return square.task();
  };
  return {.text = shape.text,
          .routine = shape.routine(),
          .task = shape.task(),
          .square_task = square_task};
}

// Parses the arguments of `offblas explain`. Separate words such as `dtrsm 8192 512 RLT` are first
// joined into the benchmark's notation, "dtrsm:8192x512:RLT". Throws if they describe no valid
// call.
Question question_of(const std::vector<std::string>& words) {
  std::string text = words.at(0).find(':') == std::string::npos ? folded(words[0]) : words[0];
  for (std::size_t i = 1; i < words.size(); ++i)
    text += (i > 1 && is_size(words[i]) ? "x" : ":") + words[i];
  const std::vector<std::string> parts = split(text, ':');
  NamedCall call{parts.empty() ? "" : parts[0]};
  const std::optional<Reason> never_offloaded = call.never_offloaded();
  for (const std::string& size : split(parts.size() > 1 ? parts[1] : "", 'x'))
    call.sizes.push_back(is_size(size) && size.size() < 10 ? std::stol(size) : 0);
  // Use the benchmark's parser if its notation covers the call. That notation has at most two
  // sizes, except for gemm, and lacks the fourth flag of trsm and trmm, which marks a unit
  // diagonal.
  const bool has_four_flags =
      parts.size() > 2 && parts[2].size() > 3 && std::isupper(parts[2][0]) != 0;
  if (is_case_routine(call.routine) && !has_four_flags &&
      (call.sizes.size() < 3 || call.routine.ends_with("gemm")))
    return question_of(parse_case(text));
  if (call.sizes.empty() || parts.size() > 3)
    throw std::invalid_argument(
        "expected a routine, its sizes and perhaps its flags, as in dtrtrs 4000 100 LN");
  if (std::ranges::min(call.sizes) < 1)
    throw std::invalid_argument(call.routine + " needs sizes from 1 to 99,999,999");
  if (never_offloaded)
    return {.text = text, .routine = call.routine, .never_offloaded = never_offloaded};
  if (parts.size() > 2) call.flags = parts[2];
  const auto square_task = [call](Index size) {
    return NamedCall{call.routine, call.flags, {std::max<Index>(size, 2)}}.task();
  };
  return {.text = text, .routine = call.routine, .task = call.task(), .square_task = square_task};
}

// Returns the predicted time of a call on the host BLAS, and its parts, as JSON.
Json host_figures(const Task& task, const HostSpeed& host) {
  const HostTime time = host_time(task.work(), host);
  return {{"seconds", time.total},         {"computing_seconds", time.computing},
          {"memory_seconds", time.memory}, {"library", host.library},
          {"threads", host.threads},       {"measured", host.is_measured}};
}

// Returns the predicted time of a call on the device, and its parts, as JSON. Returns null if the
// device cannot run the call in one piece.
Json device_figures(const Task& task, const Forecast& forecast) {
  const Precision precision = task.kernels().precision;
  const DeviceState& device = forecast.device;
  const auto plan = forecast.plan(task);
  if (!plan) return nullptr;
  const DeviceTime& time = plan->time;
  const Index rows = task.work().front().m;
  // The block sizes m, n and k. A LAPACK routine has no tile plan, so its block width is shown as
  // n.
  Json block{rows, plan->blocking.block, rows};
  if (!plan->tiles.empty())
    block = {plan->tiles[0].block_m, plan->tiles[0].block_n, plan->tiles[0].block_k};
  return {
      {"seconds", time.total},
      {"fixed_seconds", device.profile.call_seconds},
      {"copying_seconds", time.copying},
      {"computing_seconds", time.computing},
      {"bytes_up", time.bytes_up},
      {"bytes_down", time.bytes_down},
      {"start_seconds", device.profile.start_seconds},
      {"lanes", std::min(forecast.state.copy_threads, device.profile.pipeline.max_copy_threads)},
      {"kernel", describe(*plan)},
      {"block", block},
      {"measured", device.profile.precisions[index_of(precision)].is_measured}};
}

// Returns the predicted time of a call whose largest matrix is resident, as JSON. Returns null if
// no matrix of the call would stay on the device.
Json resident_figures(const Task& task, const Forecast& forecast) {
  const std::optional<Forecast::Resident> resident = forecast.resident(task);
  if (!resident) return nullptr;
  return {{"seconds", resident->call}, {"upload_seconds", resident->upload}};
}

// Builds the output of `offblas explain --json`, from which the text output is also printed.
Json explanation(const Question& question, const Forecast& forecast) {
  const State& state = forecast.state;
  const Task* task = question.task.get();
  const Placement placement =
      task != nullptr ? place(*task, state) : Placement{Backend::host, *question.never_offloaded};
  Json crossover, largest;
  if (const auto sizes =
          task != nullptr ? offloaded_sizes(state, question.square_task) : std::nullopt) {
    crossover = sizes->smallest;
    if (sizes->largest < OffloadedSizes::kLargestTried) largest = sizes->largest;
  }
  return {{"case", question.text},
          {"device_name", forecast.has_device ? Json(forecast.device.info.name.str()) : Json()},
          {"estimate_for", forecast.basis.empty() ? Json() : Json(forecast.basis)},
          {"decision", placement.backend == Backend::host ? "host" : "device"},
          {"reason", describe(placement.reason)},
          {"host", task != nullptr ? host_figures(*task, state.host) : Json()},
          {"device", task != nullptr ? device_figures(*task, forecast) : Json()},
          {"resident", task != nullptr ? resident_figures(*task, forecast) : Json()},
          {"profile", forecast.device.profile.layers},
          {"crossover", crossover},
          {"largest_offloaded", largest}};
}

// Says in words at which sizes a square call of the routine goes to the device. `answer` is the
// JSON from explanation().
std::string crossover_text(const Json& answer) {
  if (answer["crossover"].is_null())
    return fmt::format("stays on the host at every size up to {}", OffloadedSizes::kLargestTried);
  const Json& largest = answer["largest_offloaded"];
  return "goes to the device from size " + answer["crossover"].dump() +
         (largest.is_null() ? "" : " to about " + largest.dump());
}

// Prints the JSON from explanation() as the text output of `offblas explain`.
void print_text(const Json& answer, const Question& question) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const auto ms = [](const Json& seconds) {
    return fmt::format("{:10.3f} ms", seconds.get<double>() * 1e3);
  };
  const auto row = [](const char* label, const std::string& time, const std::string& note = "") {
    print_line("{:<13}{}{}{}", label, time, note.empty() ? "" : "  ", note);
  };
  const auto provenance = [](const Json& backend) {
    return backend["measured"] ? "measured here" : "not measured here; run `offblas tune`";
  };
  const bool is_estimate = !answer["estimate_for"].is_null();
  if (is_estimate) print_line("Estimates for {}.", text(answer["estimate_for"]));
  print_line("{}: {}, because {}", question.text, text(answer["decision"]), text(answer["reason"]));
  if (!question.task) return;
  fmt::print("\n");
  const Json& host = answer["host"];
  row("host", ms(host["seconds"]),
      fmt::format("{} on {} threads, {}", text(host["library"]), host["threads"].dump(),
                  provenance(host)));
  row("  computing", ms(host["computing_seconds"]));
  row("  memory", ms(host["memory_seconds"]));
  if (const Json& device = answer["device"]; !device.is_null()) {
    row("device", ms(device["seconds"]),
        fmt::format("{}, {}", text(answer["device_name"]),
                    is_estimate ? "estimated" : provenance(device)));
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
  if (const Json& resident = answer["resident"]; !resident.is_null()) {
    row("resident", ms(resident["seconds"]),
        "on the device, if the matrix keeps coming back unchanged");
    row("  upload", ms(resident["upload_seconds"]), "not included: once for each such matrix");
  }
  fmt::print("\n");
  print_line("profile      {}",
             fmt::join(answer["profile"].get<std::vector<std::string>>(), " < "));
  fmt::print("crossover    a square {} {}\n", question.routine, crossover_text(answer));
}

}  // namespace

void explain(const std::vector<std::string>& words, const std::string& profile, bool as_json) {
  const Question question = question_of(words);
  const Json answer = explanation(question, Forecast(settings_from_environment(), profile));
  as_json ? print_json(answer) : print_text(answer, question);
}

}  // namespace offblas::cli
