#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "heuristics/device_choice.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/machine.hpp"
#include "system/text.hpp"
#include "tuner/host_rates.hpp"
#include "workload/case.hpp"

namespace offblas::cli {
namespace {

Case case_from(const std::vector<std::string>& words) {
  std::string text = words.at(0).find(':') == std::string::npos ? folded(words[0]) : words[0];
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_size = i > 1 && words[i].find_first_not_of("0123456789") == std::string::npos;
    text += (is_size ? "x" : ":") + words[i];
  }
  return parse_case(text);
}

Json host_figures(const Task& task, const HostSpeed& host) {
  const HostTime time = host_time(task.work(), host);
  return {{"seconds", time.total},         {"computing_seconds", time.computing},
          {"memory_seconds", time.memory}, {"library", host.library},
          {"threads", host.threads},       {"measured", host.is_measured}};
}

// Null if the device cannot take the call whole.
Json device_figures(const Task& task, const DeviceState& device, int copy_threads) {
  const Precision precision = task.kernels().precision;
  const auto plan = device.has_kernels_for(task.kernels()) && device.kernels[index_of(precision)]
                        ? task.plan(device, copy_threads)
                        : std::nullopt;
  if (!plan) return nullptr;
  const DeviceTime& time = plan->time;
  const Index rows = task.work().front().m;
  const TilePlan tiles =
      plan->tiles.empty() ? TilePlan{{}, rows, plan->blocking.block, rows} : plan->tiles.front();
  return {{"seconds", time.total},
          {"fixed_seconds", device.profile.call_seconds},
          {"copying_seconds", time.copying},
          {"computing_seconds", time.computing},
          {"bytes_up", time.bytes_up},
          {"bytes_down", time.bytes_down},
          {"start_seconds", device.profile.start_seconds},
          {"lanes", std::min(copy_threads, device.profile.pipeline.max_copy_threads)},
          {"kernel", describe(*plan)},
          {"block", {tiles.block_m, tiles.block_n, tiles.block_k}},
          {"measured", device.profile.precisions[index_of(precision)].is_measured}};
}

Json explanation(const Case& shape, const Settings& settings) {
  std::optional<DeviceInfo> info;
  try {
    info = look_for_device(settings).state.info;
  } catch (const NoDevice& absence) {
    settings.log.warn(absence.what());
  }
  DeviceState device = stored_state(info.value_or(DeviceInfo{}), settings);
  const DefaultHost host = default_host(settings);
  State state =
      ready_state(device, host_speed(stored_host_speeds(settings), host.name, host.threads),
                  copy_thread_count(settings));
  state.mode = settings.mode;
  state.reproducible = settings.reproducible;
  if (!info || (settings.device.empty() && !choose_device({&*info, 1}, settings)))
    state.unavailable = Reason::no_device;

  const auto task = shape.task();
  const Decision decision = decide_for_device(*task, state);
  const auto smallest = crossover(state, 16384, [&](Index size) {
    Case square = shape;
    square.sizes.fill(std::max<Index>(size, shape.is_spectral() ? 2 : 1));
    return square.task();
  });
  return {{"case", shape.text},
          {"device_name", info ? Json(info->name.str()) : Json()},
          {"decision", decision.target == Target::host ? "host" : "device"},
          {"reason", describe(decision.reason)},
          {"host", host_figures(*task, state.host)},
          {"device", info ? device_figures(*task, device, state.copy_threads) : Json()},
          {"profile", device.profile.layers},
          {"crossover", or_null(smallest)}};
}

void print_text(const Json& all, const Case& shape) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const auto ms = [](const Json& seconds) {
    return fmt::format("{:10.3f} ms", seconds.get<double>() * 1e3);
  };
  const auto row = [](const char* label, const std::string& time, const std::string& note = "") {
    fmt::print("{:<13}{}{}{}\n", label, time, note.empty() ? "" : "  ", note);
  };
  const auto trust = [](const Json& backend) {
    return backend["measured"] ? "measured here" : "not measured here; run `offblas tune`";
  };
  fmt::print("{}: {}, because {}\n\n", shape.text, text(all["decision"]), text(all["reason"]));
  const Json& host = all["host"];
  row("host", ms(host["seconds"]),
      fmt::format("{} on {} threads, {}", text(host["library"]), host["threads"].dump(),
                  trust(host)));
  row("  computing", ms(host["computing_seconds"]));
  row("  memory", ms(host["memory_seconds"]));
  if (const Json& device = all["device"]; !device.is_null()) {
    row("device", ms(device["seconds"]),
        fmt::format("{}, {}", text(all["device_name"]), trust(device)));
    row("  fixed", ms(device["fixed_seconds"]));
    row("  copying", ms(device["copying_seconds"]),
        fmt::format("{:.1f} MB up and {:.1f} MB down, on {} copy threads",
                    device["bytes_up"].get<double>() / 1e6,
                    device["bytes_down"].get<double>() / 1e6, device["lanes"].dump()));
    row("  computing", ms(device["computing_seconds"]),
        text(device["kernel"]) +
            (shape.is_lapack() ? "; with the panels" : "; overlaps the copying"));
    row("  start-up", ms(device["start_seconds"]),
        "not included: once, and only if calls would repay it");
  }
  fmt::print("\nprofile      {}\n",
             fmt::join(all["profile"].get<std::vector<std::string>>(), " < "));
  fmt::print("crossover    a square {} {}\n", shape.routine(),
             all["crossover"].is_null()
                 ? "stays on the host at any size"
                 : "goes to the device from size " + all["crossover"].dump());
}

}  // namespace

int explain(const std::vector<std::string>& words, bool as_json) {
  const Case shape = case_from(words);
  const Settings settings = settings_from_environment();
  const Json all = explanation(shape, settings);
  as_json ? print_json(all) : print_text(all, shape);
  return 0;
}

}  // namespace offblas::cli
