#include <dlfcn.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "cblas_shim/routine_list.hpp"
#include "system/settings.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

struct ListedRoutine {
  std::string name;
  Precision precision;
  int flags, sizes;

  bool is_gemm_like() const { return name.substr(1, 4) == "gemm"; }
  bool has_square_operand() const {
    const std::string start = name.substr(1, 2);
    return start == "sy" || start == "he" || start == "tr" || name.substr(1, 5) == "gemmt";
  }
  std::string symbol(bool is_cblas) const { return is_cblas ? "cblas_" + name : name + "_"; }
};

std::vector<ListedRoutine> listed_routines() {
#define LISTED(name, p, kind, flags, sizes, ...) {#name, Precision::p, flags, sizes},
  std::vector<ListedRoutine> all{OFFBLAS_ROUTINES(LISTED)};
#undef LISTED
  std::erase_if(all, [](const ListedRoutine& routine) { return routine.sizes == 0; });
  return all;
}

// Its routines only note where they were called from, and what they were given.
constexpr const char* kWatchfulBlas = R"(
  #include <complex.h>
  #include <dlfcn.h>
  #include <string.h>
  void* caller;
  long words[14];
  double reals[2];
  int idamax_(int* n) { return *n > 0 ? 2 : 0; }
  static double complex note(void* from, long* given, double alpha, double beta) {
    caller = from, reals[0] = alpha, reals[1] = beta;
    for (int i = 0; i < 14; ++i) words[i] = given[i];
    return 1;
  }
  // A gemm that is given valid flags is offblas's probe, and needs the right answer.
  #define ROUTINE(name)                                                                        \
    double complex name(long a, long b, long c, long d, long e, long f, long g, long h, long i,\
                        long j, long k, long l, long m, long n, double alpha, double beta) {   \
      long given[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n};                               \
      if (strstr(#name, "gemm") && (strstr(#name, "cblas") ? a == 102 : *(char*)a == 'N'))     \
        return ((double complex (*)())dlsym(dlopen("libopenblas.so.0", RTLD_NOW), #name))(     \
            a, b, c, d, e, f, g, h, i, j, k, l, m, n, alpha, beta);                            \
      return note(__builtin_return_address(0), given, alpha, beta);                            \
    }
)";

// Calls a routine through offblas, and tells whether the host's was reached by a jump.
class JumpProbe {
 public:
  JumpProbe(const ListedRoutine& routine, bool is_cblas, void* host)
      : routine_(routine),
        is_cblas_(is_cblas),
        host_(host),
        entry_(dlsym(dlopen(library_path().c_str(), RTLD_NOW), routine.symbol(is_cblas).c_str())) {
    jumps({1, 1, 1});  // The first call finds the host.
  }

  bool jumps(std::array<std::int64_t, 3> sizes, double alpha = 1) {
    // Any other argument is huge as a size, whether it is read by value or by address.
    static std::vector<std::int64_t> huge(1 << 18, 1 << 30);
    std::array<std::int64_t, 14> words{};
    words.fill(
        word(&huge[static_cast<std::uint32_t>(word(huge.data())) < (1 << 20) ? 1 << 17 : 0]));
    int position = routine_.flags + (is_cblas_ ? 1 : 0);
    for (int i = 0; i < routine_.sizes; ++i)
      words[position++] = is_cblas_ ? sizes[i] : word(&sizes[i]);
    // A float is the low half of its register. The rest must not count.
    const std::array<float, 2> single{static_cast<float>(alpha), 3};
    const std::array<double, 2> scalar{
        is_double(routine_.precision) ? alpha : std::bit_cast<double>(single), 0};
    if (routine_.is_gemm_like() && (!is_cblas_ || is_complex(routine_.precision)))
      words[position] = word(scalar.data());

    void*& caller = *static_cast<void**>(dlsym(host_, "caller"));
    caller = nullptr;
    std::apply(
        [&](auto... given) {
          reinterpret_cast<void (*)(decltype(given)..., double, double)>(entry_)(given...,
                                                                                 scalar[0], 7);
        },
        words);
    words_ = words;
    reals_ = {scalar[0], 7};
    if (caller == nullptr || module_of(caller) == module_of(entry_)) return false;
    expect_arguments_as_given(words_.size());
    return true;
  }

  // In the last call.
  void expect_arguments_as_given(std::size_t count) const {
    const auto* arrived = static_cast<const std::int64_t*>(dlsym(host_, "words"));
    EXPECT_EQ(std::vector(arrived, arrived + count),
              std::vector(words_.begin(), words_.begin() + count));
    EXPECT_EQ((*static_cast<std::array<double, 2>*>(dlsym(host_, "reals"))), reals_);
  }

 private:
  static std::int64_t word(const void* address) { return reinterpret_cast<std::int64_t>(address); }
  static void* module_of(void* address) {
    Dl_info found{};
    dladdr(address, &found);
    return found.dli_fbase;
  }

  const ListedRoutine& routine_;
  bool is_cblas_;
  void* host_;
  void* entry_;
  std::array<std::int64_t, 14> words_{};
  std::array<double, 2> reals_{};
};

struct ShortCut : testing::Test {
  void SetUp() override {
    std::string source = kWatchfulBlas;
    for (const ListedRoutine& routine : listed_routines())
      source += "ROUTINE(" + routine.symbol(false) + ") ROUTINE(" + routine.symbol(true) + ")\n";
    sandbox.write("blas.c", source);
    const Outcome build = sandbox.shell({}, "cc -std=gnu11 -shared -fPIC blas.c -o watchful.so");
    ASSERT_EQ(build.status, 0) << build.err;
  }

  void probe_all(Environment variables,
                 const std::function<void(const ListedRoutine&, JumpProbe&)>& check) {
    variables.insert({{"OFFBLAS_HOST_BLAS", sandbox.path("watchful.so")},
                      {"OFFBLAS_MODE", "host"},
                      {"OFFBLAS_REPORT", ""},
                      {"OFFBLAS_LOG", ""}});
    sandbox.run(variables, [&] {
      void* host = dlopen(sandbox.path("watchful.so").c_str(), RTLD_NOW);
      for (const ListedRoutine& routine : listed_routines()) {
        for (const bool is_cblas : {false, true}) {
          SCOPED_TRACE(routine.symbol(is_cblas));
          JumpProbe probe(routine, is_cblas, host);
          check(routine, probe);
        }
      }
    });
  }

  Sandbox sandbox;
};

TEST_F(ShortCut, TakesExactlyTheCallsOfUnderHalfAMillionTerms) {
  probe_all({}, [](const ListedRoutine& routine, JumpProbe& probe) {
    const std::int64_t largest = routine.has_square_operand() ? 707 : 499'999;
    for (int i = 0; i < routine.sizes; ++i) {
      for (const std::int64_t size : {std::int64_t{-1}, std::int64_t{0}, largest, largest + 1}) {
        std::array<std::int64_t, 3> sizes{1, 1, 1};
        sizes[i] = size;
        EXPECT_EQ(probe.jumps(sizes), size == 0 || size == largest) << i << ": " << size;
      }
    }
    const int dimensions = routine.sizes + (routine.has_square_operand() ? 1 : 0);
    const auto side = static_cast<std::int64_t>(std::pow(499'999, 1.0 / dimensions) + 1e-6);
    EXPECT_TRUE(probe.jumps({side, side, side}));
    EXPECT_FALSE(probe.jumps({side + 1, side + 1, side + 1}));
    EXPECT_FALSE(probe.jumps({1 << 22, 1 << 21, 1 << 21})) << "their product wraps to zero";
  });
}

TEST_F(ShortCut, LeavesAProductWithAZeroAlphaToTheDecoder) {
  probe_all({}, [](const ListedRoutine& routine, JumpProbe& probe) {
    for (const double alpha : {0.0, -0.0})
      EXPECT_EQ(probe.jumps({2, 2, 2}, alpha), !routine.is_gemm_like());
    for (const double alpha : {2.0, -1e-30, 1e30}) EXPECT_TRUE(probe.jumps({2, 2, 2}, alpha));
  });
}

TEST_F(ShortCut, PassesEveryArgumentOnWhileItCounts) {
  probe_all({{"OFFBLAS_REPORT", sandbox.path("calls.jsonl")}},
            [](const ListedRoutine& routine, JumpProbe& probe) {
              for (int call = 0; call < 300; ++call) probe.jumps({2, 2, 2});
              probe.expect_arguments_as_given(routine.is_gemm_like() ? 14 : 11);
            });
  const auto routines = nlohmann::json::parse(sandbox.read("calls.jsonl"))["routines"];
  for (const ListedRoutine& routine : listed_routines())
    EXPECT_EQ(routines[routine.name]["host_calls"], 2 * 301) << routine.name;
}

TEST_F(ShortCut, IsClosedWhileCallsAreCounted) {
  probe_all({{"OFFBLAS_REPORT", sandbox.path("calls.jsonl")}},
            [](const ListedRoutine&, JumpProbe& probe) {
              EXPECT_FALSE(probe.jumps({2, 2, 2}));
            });
}

// A change of mode turns the short cut off and on under the feet of other threads.
TEST(ShortCutUnderThreads, SmallCallsGoOnWhileAnotherThreadChangesTheMode) {
  Sandbox().run({{"OFFBLAS_REPORT", ""}}, [] {
    const auto set_mode =
        reinterpret_cast<void (*)(int)>(dlsym(offblas_library(), "offblas_set_mode"));
    const auto ddot = reinterpret_cast<double (*)(int, const double*, int, const double*, int)>(
        dlsym(offblas_library(), "cblas_ddot"));
    const double three = 3;
    ASSERT_EQ(ddot(1, &three, 1, &three, 1), 9);
    std::atomic<bool> is_done = false;
    const std::jthread changer([&] {
      for (int turn = 0; turn < 200'000; ++turn)
        set_mode(static_cast<int>(turn % 2 == 0 ? Mode::device : Mode::automatic));
      is_done = true;
    });
    while (!is_done) ASSERT_EQ(ddot(1, &three, 1, &three, 1), 9);
  });
}

}  // namespace
}  // namespace offblas::test
