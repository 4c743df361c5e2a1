#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/forecast.hpp"
#include "cli/output.hpp"
#include "cli/summary/view.hpp"
#include "heuristics/device_choice.hpp"
#include "heuristics/missing_device.hpp"
#include "host/binding/finder.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/machine.hpp"
#include "system/write_watch/write_watch.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/machine_record.hpp"
#include "workload/named_call.hpp"

namespace offblas::cli {
namespace {

// Runs the checks of `offblas doctor`, and prints each finding as a line of text, or all of them as
// JSON at the end.
class Doctor {
 public:
  Doctor(bool all_devices, bool as_json) : all_devices_(all_devices), as_json_(as_json) {
    // Turn the log's warnings off, since the checks report problems as findings.
    settings_.log.level = LogLevel::off;
  }

  int run() {
    check_system();
    check_host_blas();
    check_cache();
    check_database();
    check_devices();
    check_residency();
    if (as_json_) {
      print_json(findings_);
    } else {
      fmt::print("\n{}\n", problems_ == 0 ? "No problems found."
                                          : fmt::format("Problems found: {}.", problems_));
    }
    return problems_ == 0 ? 0 : 1;
  }

 private:
  // Records the result of one check, and prints it unless the output is JSON. A finding counts as a
  // problem exactly when it comes with a `remedy`, the advice on how to fix it.
  void note(const std::string& topic, const std::string& finding, const std::string& remedy = "") {
    if (stderr_is_terminal()) write_whole(STDERR_FILENO, kClearLine);
    problems_ += remedy.empty() ? 0 : 1;
    findings_.push_back(
        {{"topic", topic}, {"ok", remedy.empty()}, {"finding", finding}, {"remedy", remedy}});
    if (as_json_) return;
    print_line("{:<8} {}: {}", remedy.empty() ? "ok" : "PROBLEM", topic, finding);
    if (!remedy.empty()) print_line("{:<8} To mend it: {}.", "", remedy);
    std::fflush(stdout);
  }

  // Announces a slow step on standard error, since building a kernel can take many seconds. On a
  // terminal, the next finding overwrites the announcement.
  static void show_progress(const std::string& step) {
    write_whole(STDERR_FILENO,
                stderr_is_terminal() ? kClearLine + step.substr(0, 76) + "..." : step + "\n");
  }

  // Reports the versions and the relevant environment variables, and checks that the settings are
  // valid and that the offblas library is readable.
  void check_system() {
    utsname system{};
    uname(&system);
    note("system",
         fmt::format("offblas {} on Linux {} {}, glibc {}, {} usable cores", OFFBLAS_VERSION,
                     system.release, system.machine, gnu_get_libc_version(), usable_cores()));
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string variable = *entry;
      for (const char* prefix : {"OFFBLAS_", "OCL_ICD_", "OPENCL_", "CUDA_VISIBLE_DEVICES="}) {
        if (variable.starts_with(prefix)) note("setting", variable);
      }
    }
    for (const std::string& complaint : settings_.complaints)
      note("setting", complaint, "correct or unset the variable");
    const std::string library = locate_installation().library;
    const bool is_there = access(library.c_str(), R_OK) == 0;
    note("library", is_there ? library : "cannot read " + library,
         is_there ? "" : "install offblas again");
  }

  // Reports which CPU BLAS library would run the calls that are not offloaded.
  void check_host_blas() {
    if (const std::string cause = why_configured_blas_is_unusable(settings_); !cause.empty()) {
      note("host BLAS", "OFFBLAS_HOST_BLAS is passed over: " + cause,
           "name a BLAS library, or unset it");
    }
    Dl_info library{};
    if (void* dgemm = resolve("dgemm_", nullptr, settings_).routine;
        dgemm != nullptr && dladdr(dgemm, &library) != 0) {
      std::error_code ignored;
      note("host BLAS", std::filesystem::canonical(library.dli_fname, ignored).string() +
                            ", unless a program has its own");
    } else {
      note("host BLAS", "none is installed; only a program that brings none needs OpenBLAS");
    }
  }

  void check_cache() {
    const std::string& folder = settings_.cache_folder;
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    if (access(folder.c_str(), W_OK) == 0) return note("kernel cache", folder);
    note("kernel cache",
         "cannot write to \"" + folder + "\", so every program builds its kernels again",
         "set OFFBLAS_HOME to a folder that you can write");
  }

  void check_database() {
    int count = 0;
    for (const DatabaseFile& file : database_files(settings_.database)) {
      try {
        file.read_validated();
        count += file.rank == Rank::shipped ? 0 : 1;
      } catch (const std::exception& error) {
        note("database", file.name + " is ignored: " + error.what(), "correct or remove the file");
      }
    }
    note("database", fmt::format("{} files beside the shipped ones; yours go in \"{}\"", count,
                                 settings_.database.user));
  }

  // Reports whether an unchanged matrix can stay on the device. An obstacle is no problem, since
  // calls are then placed as usual, but the finding says what it costs and how to remove it.
  void check_residency() {
    const std::string topic = "resident matrices";
    if (!settings_.keeps_resident || settings_.reproducible)
      return note(topic, "turned off by OFFBLAS_RESIDENT or OFFBLAS_REPRODUCIBLE");
    const std::vector<std::byte> memory(std::size_t{1} << 20, std::byte{1});
    const auto first = reinterpret_cast<Index>(memory.data());
    const auto watch = WriteWatch::begin({first, first + std::ssize(memory)});
    const auto* obstacle = std::get_if<WatchObstacle>(&watch);
    if (obstacle == nullptr)
      return note(topic, "writes can be watched, so an unchanged matrix may stay on the device");
    note(topic,
         fmt::format("writes cannot be watched, since {}. {}To allow it, {}; or vouch for a matrix "
                     "with offblas.constant",
                     describe(*obstacle), example_of_resident_gain(), remedy_for(*obstacle)));
  }

  // A sentence on what a resident matrix would save a large gemv, or nothing if it would not.
  std::string example_of_resident_gain() const try {
    const Forecast forecast(settings_, /*profile=*/"");
    const std::unique_ptr<Task> gemv = NamedCall{"dgemv", "N", {10000, 10000}}.task();
    const std::optional<Forecast::Resident> resident = forecast.resident(*gemv);
    if (!resident) return "";
    return fmt::format("A repeated dgemv of order 10000 would take about {} in place of {}. ",
                       format_duration(resident->call),
                       format_duration(host_time(gemv->work(), forecast.state.host).total));
  } catch (const DeviceFault&) {
    return "";  // The check of the devices has reported that.
  }

  // Checks that a worker process starts and finds a device to use, and then checks each device.
  void check_devices() {
    std::vector<DeviceInfo> devices;
    show_progress("asking the OpenCL drivers for their devices");
    try {
      const auto worker = start_worker(settings_);
      devices = worker->devices();
      note("OpenCL loader", "found");
      // Refresh the cached list of devices, unless the worker warns that a driver has failed.
      if (worker->channel().has_warning == 0) MachineRecord(settings_.cache_folder).write(devices);
      if (const auto warning = worker->take_warning()) {
        note("driver", *warning, "reinstall it, or remove its file from /etc/OpenCL/vendors");
      }
    } catch (const NoDevice& absence) {
      return note("OpenCL loader", absence.what(),
                  "install an OpenCL loader, and " +
                      remedy_for_missing_device({}, settings_, kernel_release()));
    } catch (const DeviceFault& fault) {
      return note("worker", fault.what(), "install offblas and the OpenCL driver again");
    }
    std::vector<std::size_t> used = devices_to_share_calls(settings_);
    if (const auto chosen = choose_device(devices, settings_)) {
      used.push_back(*chosen);
    } else {
      note("device", "none is selected, so every call runs on the host",
           remedy_for_missing_device(devices, settings_, kernel_release()));
    }
    for (std::size_t index = 0; index < devices.size(); ++index) {
      const bool tests_kernels =
          std::ranges::count(used, index) > 0 || (all_devices_ && devices[index].can_serve());
      check_device(index, devices[index], tests_kernels);
    }
  }

  // Reports a device and its profile. With `tests_kernels`, also builds the device's kernels in
  // each precision and runs their qualification, the self-test that a kernel must pass before it is
  // used.
  void check_device(std::size_t index, const DeviceInfo& device, bool tests_kernels) {
    const std::string topic = fmt::format("device {}", index);
    const DeviceState state = stored_state(device, settings_);
    note(topic, fmt::format("{} ({}), {} {}, profile {}", device.name.str(), name_of(device.type),
                            device.platform.str(), device.driver.str(), state.profile.name()));
    if (!device.can_serve()) {
      return note(topic, std::string("it cannot be used: ") + describe(device.obstacle),
                  tests_kernels ? "choose another with OFFBLAS_DEVICE, or unset that" : "");
    }
    if (!tests_kernels) return note(topic, "it would not be used; --all checks its kernels too");
    if (const auto hint = renamed_device_hint(device, settings_.database)) note(topic, *hint);
    std::unique_ptr<DeviceSession> session;
    for (const Precision precision : kPrecisions) {
      const std::string subject = fmt::format("{}, precision {}", topic, letter_of(precision));
      if (!device.supports(precision))
        note(subject, "the device has no fp64, so only emulated products can run on it");
      // Builds and tests one kernel variant, reports the outcome, and returns whether it passed. An
      // exception discards the session, so that the next variant gets a fresh worker.
      const auto passes = [&](const command::Prepare& variant) {
        show_progress(fmt::format("[{}/{}] {}: building and checking {}", index_of(precision) + 1,
                                  kPrecisions.size(), subject, describe(variant)));
        std::string refusal;
        try {
          if (!session)
            session = std::make_unique<DeviceSession>(start_worker(settings_), index, state,
                                                      /*copy_threads=*/1);
          refusal = session->try_variant(variant);
        } catch (const std::exception& fault) {
          refusal = fault.what();
          session.reset();
        }
        if (refusal.empty()) {
          note(subject, describe(variant) + " passes qualification");
        } else {
          note(subject, describe(variant) + " fails: " + refusal,
               "update the driver; until then a simpler kernel or the host serves");
        }
        return refusal.empty();
      };
      // Try the profile's multiply kernels in order until one passes. With that kernel, also test
      // the LAPACK programs, and the int8 kernels of emulated double precision until one of them
      // passes.
      for (const KernelParameters& kernel : state.profile.precisions[index_of(precision)].kernels) {
        command::Prepare variant{.precision = precision, .kernel = kernel, .ignores_verdict = true};
        if (!passes(variant)) continue;
        for (const ProgramInfo& program : kPrograms) {
          variant.program = program.id;
          if (is_made_of_commands(program.id) && kernel.computes()) passes(variant);
        }
        variant.program = ProgramId::emulation;
        for (const Int8Kernel& int8 : state.profile.emulation.kernels) {
          variant.int8 = int8;
          if (!state.wants_emulation(precision) || passes(variant)) break;
        }
        break;
      }
    }
  }

  bool all_devices_, as_json_;
  Settings settings_ = parse_settings(secure_getenv);
  Json findings_ = Json::array();
  int problems_ = 0;
};

}  // namespace

int run_doctor(bool all_devices, bool as_json) { return Doctor(all_devices, as_json).run(); }

}  // namespace offblas::cli
