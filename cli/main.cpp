#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.hpp"

namespace {

int dispatch(int argc, char** argv) {
  using namespace offblas::cli;
  // The benchmark is a program of its own, with its own options.
  if (argc > 1 && std::string_view(argv[1]) == "bench")
    return run_benchmark({argv + 2, argv + argc});

  CLI::App app("Runs an unchanged program's BLAS calls on an OpenCL GPU whenever that is faster.",
               "offblas");
  app.set_version_flag("--version", "offblas " OFFBLAS_VERSION);
  app.require_subcommand(0, 1);

  bool quiet = false;
  std::vector<std::string> command;
  CLI::App* run = app.add_subcommand("run", "Run a program with offblas preloaded");
  run->add_flag("-q,--quiet", quiet, "Leave out the summary of what ran where");
  run->add_option("program", "The program and its arguments");
  run->footer("Example: offblas run -- python3 script.py");

  bool as_json = false;
  CLI::App* devices = app.add_subcommand("devices", "List the OpenCL devices");
  devices->add_flag("--json", as_json, "Print JSON");

  CLI::App* doctor =
      app.add_subcommand("doctor", "Check the drivers, devices, kernels and host BLAS");
  doctor->add_flag("--json", as_json, "Print JSON");

  app.add_subcommand("bench", "Time offblas beside OpenBLAS, NVBLAS, cuBLAS and CLBlast");

  // From the program's name on, every word is the program's, whatever it looks like.
  int own_words = argc;
  if (argc > 1 && std::string_view(argv[1]) == "run") {
    char** word = std::find_if(argv + 2, argv + argc, [](std::string_view each) {
      return each == "--" || !each.starts_with('-');
    });
    own_words = static_cast<int>(word - argv);
    if (own_words < argc && std::string_view(*word) == "--") ++word;
    command.assign(word, argv + argc);
  }
  try {
    app.parse(own_words, argv);
    if (run->parsed() && command.empty()) throw CLI::RequiredError("program");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (run->parsed()) return run_program(command, quiet);
  if (devices->parsed()) return list_devices(as_json);
  if (doctor->parsed()) return run_doctor(as_json);
  std::fputs(app.help().c_str(), stderr);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "offblas: %s\n", error.what());
    return 1;
  }
}
