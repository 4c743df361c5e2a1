#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

struct Db : testing::Test {
  Outcome db(const std::string& arguments) {
    return sandbox.shell({}, cli_path() + " db " + arguments);
  }
  json shown() { return json::parse(db("show").out); }

  Sandbox sandbox;
};

TEST_F(Db, ExportResetAndImportBringEverythingBack) {
  EXPECT_EQ(db("path").out, sandbox.path("data/offblas") + "\n");
  sandbox.set_profile({{"link_gb_per_s", 1.25}, {"mine", "kept"}});
  const json before = shown();
  EXPECT_EQ(before["link_gb_per_s"], 1.25);
  EXPECT_EQ(db("export saved.json").status, 0);
  EXPECT_EQ(db("export").out, sandbox.read("saved.json"));
  EXPECT_THAT(db("reset").out, HasSubstr("backup-1"));
  EXPECT_THAT(sandbox.read("data/offblas/backup-1/test.json"), HasSubstr("kept"));
  EXPECT_NE(shown()["link_gb_per_s"], 1.25);
  EXPECT_EQ(db("import - < saved.json").status, 0);
  EXPECT_EQ(shown(), before);
}

TEST_F(Db, OtherProgramsFilesAreLeftAlone) {
  const Environment strangers{{"package.json", R"({"name": "site"})"},
                              {"pack.json", R"({"format_version": 2})"},
                              {"aux.json", "not even JSON"},
                              {".draft-letter", "Dear"},
                              {"journal/monday.json", "{}"}};
  for (const auto& [name, text] : strangers) sandbox.write("data/offblas/" + name, text);
  const std::string profile = R"({"format_version": 1, "match": {}})";
  const Environment ours{
      {"cut.json", profile.substr(0, 30)}, {"tuned-x.json", "{"}, {"journal/a.json", profile}};
  for (const auto& [name, text] : ours) sandbox.write("data/offblas/" + name, text);
  sandbox.write("mine.json", profile);
  EXPECT_EQ(db("import mine.json").status, 0);
  EXPECT_EQ(db("reset").status, 0);
  for (const auto& [name, text] : strangers) EXPECT_EQ(sandbox.read("data/offblas/" + name), text);
  for (const auto& [name, text] : ours)
    EXPECT_EQ(sandbox.read("data/offblas/backup-1/" + name), text);
}

TEST_F(Db, ABadImportChangesNothing) {
  sandbox.write("bad.json",
                R"({"format_version": 1, "files": {"a.json": {"format_version": 1, "match": {}},
      "b.json": {"format_version": 1, "match": {}, "link_gb_per_s": 0}}})");
  const Outcome outcome = db("import bad.json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot import bad.json: \"link_gb_per_s\""));
  EXPECT_EQ(sandbox.read("data/offblas/a.json"), "");
  EXPECT_THAT(db("import missing").err, HasSubstr("No such file"));
}

TEST_F(Db, AnImportPastALimitIsRefusedWhole) {
  const auto repeated = [](const std::string& text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
  };
  const std::string head = R"({"format_version": 1, "match": {}, "mine": )";
  json many{{"format_version", 1}};
  for (int i = 0; i <= 1000; ++i) many["files"][std::to_string(i)] = json::parse(head + "1}");
  for (const auto& [cause, text] :
       Environment{{"larger than 16 MiB", std::string(17 << 20, ' ')},
                   {"larger than 1 MiB", head + '"' + std::string(2 << 20, 'x') + "\"}"},
                   {"600,000 values", head + "[" + repeated("{},", 5'000'000) + "{}]}"},
                   {"32 deep", head + std::string(15 << 20, '[')},
                   {"1,000 files", many.dump()}}) {
    sandbox.write("big.json", text);
    const std::string limit = is_sanitized() ? "" : "ulimit -v 262144; ";
    EXPECT_THAT(sandbox.shell({}, limit + cli_path() + " db import big.json").err,
                HasSubstr(cause));
  }
  EXPECT_EQ(json::parse(db("export").out)["files"].size(), 0);
}

TEST_F(Db, AnImportStaysInTheFolder) {
  sandbox.write(
      "odd.json",
      R"({"format_version": 1, "files": {"../up.json": {"format_version": 1, "match": {}}}})");
  EXPECT_THAT(db("import odd.json").out, HasSubstr("data/offblas/up.json"));
}

TEST_F(Db, NoCommandPrintsAFilesControlCharacters) {
  const std::string odd = "\033[2J\x7f\xc2\x9b\r";
  const json sound{{"format_version", 1}, {"match", json::object()}, {"source", odd}, {odd, odd}};
  sandbox.write("data/offblas/sound" + odd + ".json", sound.dump());
  sandbox.write("data/offblas/broken" + odd + ".json", "\x7f\x9b");
  sandbox.write("export.json", json{{"format_version", 1}, {"files", {{odd, sound}}}}.dump());
  sandbox.write("bad.json",
                json{{"format_version", 1}, {"files", {{odd, std::string(2 << 20, 'x')}}}}.dump());
  for (const char* command :
       {"db list", "db list --json", "db show", "db export", "db import export.json",
        "db import bad.json", "devices", "explain dgemm 100"}) {
    const Outcome outcome = sandbox.shell({{"OFFBLAS_MODE", "device"}}, cli_path() + " " + command);
    const std::string text = outcome.out + outcome.err;
    EXPECT_THAT(text, HasSubstr("[2J")) << command;
    EXPECT_EQ(text.find_first_of("\033\x7f\x9b\r"), std::string::npos) << command;
  }
}

TEST_F(Db, ListNamesEachFileWithItsLayerOrItsFault) {
  sandbox.write("site/offblas/a.json", R"({"format_version": 1, "match": {}})");
  sandbox.write("data/offblas/b.json", "{");
  const json list = json::parse(db("list --json").out);
  EXPECT_EQ(list.front()["layer"], "shipped");
  EXPECT_EQ(list[list.size() - 2]["layer"], "site");
  EXPECT_THAT(list.back()["error"].get<std::string>(), HasSubstr("parse error"));

  const Outcome program =
      sandbox.shell({{"OFFBLAS_MODE", "device"}},
                    cli_path() + " run -q " + (build_folder() / "bench/matmul 200 d 2").string());
  EXPECT_EQ(program.all_device_calls(), 2);
  EXPECT_EQ(count_of("b.json: parse error", program.err), 1);
}

}  // namespace
}  // namespace offblas::test
