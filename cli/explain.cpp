#include "cli/commands.hpp"
#include "cli/forecast.hpp"
#include "cli/names/glossary.hpp"
#include "cli/output.hpp"
#include "cli/question.hpp"

namespace offblas::cli {
namespace {

// Returns the predicted time of a call on the host BLAS, and its parts, as JSON.
Json host_figures(const Task& task, const HostSpeed& host) {
  const HostTime time = host_time(task.work(), host);
  return {{"seconds", time.total},         {"computing_seconds", time.computing},
          {"memory_seconds", time.memory}, {"library", host.library},
          {"threads", host.threads},       {"measured", host.is_measured}};
}

// Returns the predicted time of a call on the device, and its parts, as JSON. Returns null if the
// device cannot run the call.
Json device_figures(const Task& task, const Forecast& forecast) {
  const Precision precision = task.kernels().precision;
  const DeviceState& device = forecast.device;
  const auto plan = forecast.plan_whole_or_in_parts(task);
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
          {"plain_name", plain_name(question.routine)},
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

// Prints one line of the table of times.
void print_time(const char* label, Seconds time, const std::string& note = "") {
  print_line("{:<13}{:10.3f} ms{}{}", label, time * 1e3, note.empty() ? "" : "  ", note);
}

const char* provenance(const Json& backend) {
  return backend["measured"] ? "measured here" : "not measured here; run `offblas tune`";
}

// Prints the host's time, and parts that add up to it. Computing and reading memory overlap, so
// memory is charged only with what it adds.
void print_host_time(const Json& host) {
  const Seconds total = host["seconds"];
  const Seconds computing = std::min(host["computing_seconds"].get<Seconds>(), total);
  const Seconds memory = std::min(host["memory_seconds"].get<Seconds>(), total - computing);
  print_time("host", total,
             fmt::format("{} on {}, {}", host["library"].get<std::string>(),
                         counted(host["threads"], "thread"), provenance(host)));
  print_time("  computing", computing, "at the rate of a large matrix product");
  print_time("  memory", memory, "waiting for the matrices to be read");
  print_time("  other", total - computing - memory,
             "steps that run below those rates, and the call itself");
}

// Prints the device's time, and parts that add up to it.
void print_device_time(const Json& device, const std::string& description) {
  const Seconds total = device["seconds"], copying = device["copying_seconds"],
                computing = device["computing_seconds"];
  // A LAPACK routine pays the fixed cost more than once, which may outweigh its overlap.
  const Seconds fixed =
      std::max(device["fixed_seconds"].get<Seconds>(), total - copying - computing);
  print_time("device", total, description);
  print_time("  fixed", fixed, "the call itself");
  print_time(
      "  copying", copying,
      fmt::format("{:.1f} MB up and {:.1f} MB down, on {}", device["bytes_up"].get<double>() / 1e6,
                  device["bytes_down"].get<double>() / 1e6,
                  counted(device["lanes"], "copy thread")));
  print_time("  computing", computing, device["kernel"]);
  print_time("  overlap", total - fixed - copying - computing, "saved by copying while computing");
  print_time("start-up", device["start_seconds"],
             "not included: once, and only if calls would repay it");
}

// Prints the JSON from explanation() as the text output of `offblas explain`.
void print_text(const Json& answer, const Question& question, const Forecast& forecast) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const bool is_estimate = !answer["estimate_for"].is_null();
  if (is_estimate) print_line("Estimates for {}.", text(answer["estimate_for"]));
  if (!question.translation.empty()) print_line("{}", question.translation);
  const std::string matrices =
      question.task ? ", " + describe_sizes(question.routine, question.sizes) : "";
  print_line("{} ({}{}): {}, because {}", question.text, text(answer["plain_name"]), matrices,
             text(answer["decision"]), text(answer["reason"]));
  if (!question.task) {
    if (const std::string alternative = alternative_to(question.routine); !alternative.empty())
      print_line("{}", alternative);
    return;
  }
  fmt::print("\n");
  print_host_time(answer["host"]);
  if (const Json& device = answer["device"]; !device.is_null())
    print_device_time(device, fmt::format("{}, {}", text(answer["device_name"]),
                                          is_estimate ? "estimated" : provenance(device)));
  if (const Json& resident = answer["resident"]; !resident.is_null()) {
    print_time("resident", resident["seconds"],
               "on the device, if the matrix keeps coming back unchanged");
    print_time("upload", resident["upload_seconds"], "not included: once for each such matrix");
  }
  fmt::print("\n");
  if (forecast.state.unavailable == Reason::no_device) {
    if (forecast.has_device)
      print_line("That device is no GPU, so offblas uses it only under OFFBLAS_MODE=device.");
    return print_line(
        "To estimate for a GPU without having it, add `--as h100`, or another card's name.");
  }
  print_line("profile      {}",
             fmt::join(answer["profile"].get<std::vector<std::string>>(), " < "));
  fmt::print("crossover    a square {} {}\n", question.name, crossover_text(answer));
}

}  // namespace

void explain(const std::vector<std::string>& words, const std::string& profile, bool as_json) {
  const Question question = question_of(words);
  const Forecast forecast(settings_from_environment(), profile);
  const Json answer = explanation(question, forecast);
  as_json ? print_json(answer) : print_text(answer, question, forecast);
}

}  // namespace offblas::cli
