#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.hpp"
#include "system/text.hpp"
#include "tuning_db/cards.hpp"

namespace {

// Joins the words of a card's name that follow --as without quotes, as in `--as RTX 4090`, into
// one argument. The arguments of a program that `offblas run` is to start are left alone.
std::vector<std::string> with_card_in_one_word(std::vector<std::string> words) {
  constexpr std::size_t kMostWords = 6;
  const bool is_run = words.size() > 1 && words[1] == "run";
  for (std::size_t i = 2; i + 1 < words.size(); ++i) {
    if (is_run && (words[i] == "--" || !words[i].starts_with('-'))) break;
    if (words[i] != "--as") continue;
    // Take the longest run of words that names a card.
    std::string name = words[i + 1];
    std::size_t end = i + 2;
    for (std::size_t next = end; next < std::min(words.size(), i + 1 + kMostWords); ++next) {
      if (std::isalnum(static_cast<unsigned char>(words[next][0])) == 0) break;
      name += " " + words[next];
      if (!offblas::find_card(name)) continue;
      words[i + 1] = name;
      end = next + 1;
    }
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(i + 2),
                words.begin() + static_cast<std::ptrdiff_t>(end));
    break;
  }
  return words;
}

}  // namespace

// Declares the subcommands of `offblas` and their options, and runs the one that was asked for. The
// exit status is 2 for a usage error, and 1 if the subcommand throws.
int main(int argc, char** argv) try {
  using namespace offblas::cli;
  // `offblas bench` is a separate program that parses its own options, so hand over before parsing.
  if (argc > 1 && std::string_view(argv[1]) == "bench")
    return run_benchmark({argv + 2, argv + argc});

  CLI::App app("Runs an unchanged program's BLAS calls on an OpenCL GPU whenever that is faster.",
               "offblas");
  app.set_version_flag("--version", "offblas " OFFBLAS_VERSION);
  app.require_subcommand(0, 1);
  // Appends example command lines to a subcommand's --help text.
  const auto examples = [](CLI::App* subcommand, const char* lines) {
    return subcommand->footer(std::string("Examples:\n") + lines);
  };

  std::string profile;
  // Gives a subcommand the --as option, which stores its value in `name`.
  const auto with_profile = [](CLI::App* subcommand, std::string& name) {
    subcommand
        ->add_option("--as", name,
                     "Estimate for a GPU that you do not have, such as h100 or \"RTX 4090\"")
        ->type_name("CARD")
        ->check([](const std::string& card) { return card.empty() ? "the name is empty" : ""; });
    return subcommand;
  };

  bool quiet = false;
  std::vector<std::string> command;
  CLI::App* run =
      with_profile(app.add_subcommand("run", "Run a program with offblas preloaded"), profile);
  run->add_flag("-q,--quiet", quiet, "Leave out the summary of what ran where")->excludes("--as");
  run->add_option("program", "The program and its arguments");
  examples(run,
           "  offblas run -- python3 script.py\n  offblas run --as h100 -- Rscript script.R\n  "
           "OFFBLAS_REPORT=calls.jsonl offblas run -- mpirun "
           "-n 4 ./solver");

  bool as_json = false;
  int status = 0;
  // Adds a subcommand whose `action` runs inside app.parse(), once all options have been read.
  const auto add = [&](CLI::App* parent, const char* name, const char* summary,
                       std::function<void()> action) {
    return parent->add_subcommand(name, summary)->final_callback(std::move(action));
  };
  const auto with_json = [&](CLI::App* subcommand) {
    subcommand->add_flag("--json", as_json, "Print JSON");
    return subcommand;
  };
  // Gives a subcommand the --device option, which works by setting OFFBLAS_DEVICE.
  const auto with_device = [](CLI::App* subcommand) {
    subcommand->add_option_function<std::string>(
        "--device", [](const std::string& device) { setenv("OFFBLAS_DEVICE", device.c_str(), 1); },
        "An index from `offblas devices`, or part of a name");
    return subcommand;
  };

  examples(with_json(add(&app, "devices", "List the OpenCL devices, their workers and clients",
                         [&] { list_devices(as_json); })),
           "  offblas devices\n  OFFBLAS_DEVICE=1 offblas devices --json");
  examples(add(&app, "stop", "End your shared workers, which frees the devices", stop_workers),
           "  offblas stop");
  bool all_devices = false;
  examples(with_json(add(&app, "doctor", "Check the drivers, devices, kernels and host BLAS",
                         [&] { status = run_doctor(all_devices, as_json); })),
           "  offblas doctor\n  offblas doctor --all --json > doctor.json")
      ->add_flag("--all", all_devices, "Also check the kernels on devices that would not be used");

  ReportOptions reports;
  CLI::App* report =
      with_profile(with_json(add(&app, "report", "Add up the reports of processes or MPI ranks",
                                 [&] { merge_reports(reports, as_json); })),
                   reports.profile);
  report->add_option("files", reports.files, "Written under OFFBLAS_REPORT; - for standard input")
      ->required();
  report
      ->add_flag("--html", reports.as_html,
                 "Draw one page: into the file that ends in .html, or else on standard output")
      ->excludes("--json");
  report
      ->add_option("--trace", reports.trace,
                   "For the page's timeline; by default the run's OFFBLAS_TRACE")
      ->needs("--html");
  examples(report,
           "  offblas report calls.jsonl\n  offblas report --html profile.html calls.jsonl\n"
           "  offblas report --as h100 calls.jsonl");

  std::vector<std::string> call;
  CLI::App* explain_call = add(&app, "explain", "Say where a call would run, and why",
                               [&] { explain(call, profile, as_json); });
  with_profile(with_device(with_json(explain_call)), profile)
      ->add_option(
          "call", call,
          "A function such as eigh or a routine such as dgemm, its sizes, and perhaps its flags")
      ->required();
  explain_call->get_option("--as")->excludes("--device");
  examples(explain_call,
           "  offblas explain eigh 4000\n  offblas explain --as rtx4090 lm 100000 500\n"
           "  offblas explain dgemm 4096 4096 64\n  offblas explain ztrsm 8192 512 RLT");

  TuneOptions tuning;
  CLI::App* tune =
      with_device(with_json(add(&app, "tune", "Measure this machine, and find its best parameters",
                                [&] { status = run_tuner(tuning, as_json); })));
  tune->add_option("--budget", tuning.budget, "Seconds to spend")
      ->check(CLI::Range(1.0, 86400.0))
      ->capture_default_str();
  tune->add_option("--precision", tuning.precisions, "Any of s, d, c and z; by default all")
      ->delimiter(',');
  tune->add_option("--shape", tuning.shapes, "Tune for products of MxNxK; by default large squares")
      ->delimiter(',');
  tune->add_option("--from-report", tuning.report, "Tune for the shapes in an OFFBLAS_REPORT file");
  tune->add_flag("--fresh", tuning.fresh, "Try again the candidates of earlier runs");
  tune->add_option("--kernels", tuning.most_kernels,
                   "Try only this many kernels, and leave the pipeline")
      ->check(CLI::NonNegativeNumber);
  examples(tune, "  offblas tune\n  offblas tune --budget 60 --precision d --shape 8192x8192x256");

  std::string file = "-";
  CLI::App* db =
      app.add_subcommand("db", "Look at and manage the tuning database")->require_subcommand(1);
  with_json(add(db, "list", "List its files", [&] { list_database(as_json); }));
  with_device(with_json(add(db, "show", "Print the profile that a device gets", show_profile)));
  add(db, "export", "Write your files as one", [&] {
    export_database(file);
  })->add_option("file", file, "By default standard output");
  add(db, "import", "Merge an export or a single profile into yours",
      [&] { import_database(file); })
      ->add_option("file", file, "- for standard input")
      ->required();
  add(db, "reset", "Move your files to a backup folder", reset_database);
  with_json(add(db, "path", "Print its folder", [&] { print_database_path(as_json); }));

  examples(db, "  offblas db export tuned.json\n  offblas db import tuned.json");

  app.add_subcommand("bench", "Time offblas beside OpenBLAS, NVBLAS, cuBLAS and CLBlast");
  // Set the main help text's examples last, because subcommands that are added later would inherit
  // them.
  examples(&app,
           "  offblas run -- python3 script.py\n  offblas tune --budget 60\n  offblas explain "
           "dgemm 4096 4096 64\n\n`man offblas` lists the settings.");

  // In `offblas run`, all arguments from the program's name on belong to that program, even those
  // that look like options of offblas. Split them off, and let CLI11 parse only the rest.
  std::vector<std::string> words = with_card_in_one_word({argv, argv + argc});
  if (argc > 1 && words[1] == "run") {
    auto word = words.begin() + 2;
    while (word < words.end() && word->starts_with('-') && *word != "--")
      word += *word == "--as" && word + 1 < words.end() ? 2 : 1;
    command.assign(word < words.end() && *word == "--" ? word + 1 : word, words.end());
    words.erase(word, words.end());
  }
  try {
    // CLI11 takes the arguments in reverse order, and without the command's own name.
    app.parse(std::vector(words.rbegin(), words.rend() - 1));
    if (run->parsed() && command.empty()) throw CLI::RequiredError("program");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (run->parsed()) return run_program(command, profile, quiet);
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "offblas: %s\n", offblas::printable(error.what()).c_str());
  return 1;
}
