// One wrong element, anywhere between the caller's operands and its result, must do no harm.

#include "tests/faults/layer/element_fault.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cfloat>
#include <nlohmann/json.hpp>

#include "system/files.hpp"
#include "tests/support/compared_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/plain_call.hpp"
#include "tests/support/reduction_trial.hpp"
#include "tests/support/resident.hpp"
#include "tests/support/svd_trial.hpp"
#include "tests/support/trial.hpp"
#include "tests/support/worker_client.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

using Site = ElementFault::Site;
using Damage = ElementFault::Damage;

// The library kills a worker that has been wrong. Starting another would take most of each trial.
void make_kills_harmless() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kill, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

// Makes calls with one spoilt element each, on the device that the tests run on.
class Saboteur {
 public:
  using Arm = std::function<void()>;
  using Call = std::function<void(const Arm& just_before)>;

  Saboteur(Sandbox& sandbox, Precision precision) : sandbox_(sandbox) {
    use_reference_blas(sandbox);
    const Descriptor file(
        open(sandbox.write("fired.element", std::string(sizeof(Shared), 0)).c_str(), O_RDWR));
    shared_ = static_cast<Shared*>(
        mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
    fault().parts = static_cast<int>(parts(precision));
    fault().real_bytes = is_double(precision) ? 8 : 4;
    fault().packs_bf16x3 = !is_double(precision) && runs_hoppers_kernels();
  }
  Saboteur(const Saboteur&) = delete;
  Saboteur& operator=(const Saboteur&) = delete;
  ~Saboteur() { munmap(shared_, sizeof(Shared)); }

  ElementFault& fault() { return shared_->fault; }

  // `body` makes the trials. Only the worker starts anew, so only it has the layer preloaded.
  void run(const std::function<void()>& body) {
    sandbox_.use_fault_layer("element 0 -");
    sandbox_.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}}, [&] {
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      offblas_library();
      body();
    });
  }

  // It has the kernels built, and shows that the device computes such calls.
  void warm_up(const Call& call) { in_new_process(call, 0); }

  // Repeats the call until a fault has fired in it. Returns whether the library noticed.
  bool trial(Site site, Damage damage, const Call& call) {
    fault().site = site;
    fault().damage = damage;
    int& events = events_[static_cast<std::size_t>(site)];
    for (int attempt = 0; attempt < 100; ++attempt) {
      fault().seed = random_.between(0, INT64_MAX);
      in_new_process(call, static_cast<int>(random_.between(1, events)));
      // A call that fails ends early.
      const bool has_fired = fault().has_fired();
      events = std::max({1, fault().events.load(), has_fired ? events : 0});
      fault().wanted_event = 0;
      EXPECT_FALSE(has_fired && testing::Test::HasFailure()) << fault().account.data();
      if (has_fired) return shared_->has_noticed;
    }
    ADD_FAILURE() << "no fault fires";
    return false;
  }

  // Before calls of another kind.
  void forget_events() { events_.fill(1000); }

 private:
  struct Shared {
    ElementFault fault;
    bool has_noticed;
  };

  // A process remembers faults, and would soon keep off the device.
  void in_new_process(const Call& call, int wanted_event) {
    Forked([&] {
      make_kills_harmless();
      const Descriptor log(memfd_create("log", 0));
      dup2(log.get(), STDERR_FILENO);
      call([&] {
        ASSERT_EQ(ftruncate(log.get(), lseek(log.get(), 0, SEEK_SET)), 0);
        fault().events = 0;
        fault().wanted_event = wanted_event;
      });
      const std::string text = read_file("/proc/self/fd/2", 1 << 20).value_or("");
      shared_->has_noticed =
          count_of(": device (OFFBLAS_MODE", text) == 0 || count_of("failed its check", text) > 0;
      EXPECT_NE(text, "");
      EXPECT_TRUE(!shared_->has_noticed || fault().has_fired()) << text;
      EXPECT_EQ(count_of("no result is lost", text), count_of("failed its check", text)) << text;
    }).join();
  }

  Sandbox& sandbox_;
  Shared* shared_;
  Random random_{1 + first_trial_seed()};
  std::array<int, 3> events_{1000, 1000, 1000};
};

int trial_count(int quick) {
  return is_thorough() ? std::max(quick, std::atoi(std::getenv("THOROUGH"))) : quick;
}

// Returns how many of the faults were noticed. The others have hit memory that nothing reads.
int sabotage(Saboteur& saboteur, int trials,
             const std::function<void(Random&, const Saboteur::Arm&)>& call) {
  static unsigned seed = first_trial_seed();
  const auto seeded = [&](const Saboteur::Arm& arm) {
    Random random(seed);
    call(random, arm);
  };
  saboteur.forget_events();
  ++seed;
  saboteur.warm_up(seeded);
  int noticed = 0;
  for (int i = 0; i < trials && !testing::Test::HasFailure(); ++i) {
    ++seed;
    SCOPED_TRACE(testing::Message() << "site " << i % 3 << ", damage " << (i + seed / 3) % 3);
    noticed +=
        saboteur.trial(static_cast<Site>(i % 3), static_cast<Damage>((i + seed / 3) % 3), seeded)
            ? 1
            : 0;
  }
  return noticed;
}

void sabotage_every_routine(Sandbox& sandbox, Precision precision, bool is_direct) {
  sandbox.set_profile(
      {{"pipeline",
        {{"direct", is_direct}, {"run_bytes", 512}, {"ring_mib", 2}, {"transfer_kib", 512}}}});
  Saboteur saboteur(sandbox, precision);
  saboteur.run([&] {
    std::vector<std::string> routines = level3_routines(precision);
    routines.insert(routines.end(), {"gemm", "gemm_batch_strided"});
    std::ranges::copy(vector_routines(precision), std::back_inserter(routines));
    const int trials = trial_count(3);
    int noticed = 0;
    for (const std::string& routine : routines) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        Trial(routine, precision, {random.between(40, 140), random.between(40, 140), 40}, random)
            .check(arm);
      });
    }
    for (const std::string& routine : lapack_routines()) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        check_lapack(routine, precision, random.between(40, 90), random.between(40, 90), random,
                     arm);
      });
    }
    const auto size = [](Random& random) { return random.between(40, 110); };
    // These have device code of their own. The other pivoting routines are composed of those above.
    for (const char* routine : {"sytrf", "geqp3", "gecon"}) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        PivotingTrial(routine, precision, size(random), size(random), random).check(arm);
      });
    }
    const std::vector<std::pair<const char*, char>> eigenproblems{
        {"syevd", 'N'}, {"syevd", 'V'}, {"sygvd", 'V'}};
    for (const auto& each : eigenproblems) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        EigenTrial(each.first, precision, size(random), random, each.second).check(arm);
      });
    }
    noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
      EigenTrial few("syevr", precision, size(random), random);
      few.range = 'I';
      few.il = few.iu - random.between(0, 4);
      few.check(arm);
    });
    for (const char* jobs : {"N", "S", ""}) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        SvdTrial(jobs, precision, size(random), size(random), random).check(arm);
      });
    }
    for (const char* routine : {"sytrd", "gebrd"}) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        check_reduction(
            routine, precision, size(random), size(random), random, {}, [&](int) { arm(); }, 1);
      });
    }
    for (const char* routine : {"gehrd", "hseqr", "geev"}) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        SchurTrial(routine, precision, random.between(50, 80), random).check(arm);
      });
    }
    const auto all = trials * static_cast<int>(routines.size() + lapack_routines().size() + 15);
    EXPECT_GT(noticed, all / 3);
    sandbox.write("tally", std::to_string(noticed) + " of " + std::to_string(all) + " noticed");
  });
  std::puts(sandbox.read("tally").c_str());
}

TEST_EACH_PRECISION(OneWrongElement);

TEST_P(OneWrongElement, NeverReachesTheCallerThroughTheRings) {
  sabotage_every_routine(sandbox, precision, false);
}

TEST_P(OneWrongElement, NeverReachesTheCallerInDirectMode) {
  if (tested_device()["type"] != "cpu")
    GTEST_SKIP() << "needs a device that shares the host's memory";
  sabotage_every_routine(sandbox, precision, true);
}

// The fault strikes the call that makes the copy: in its upload, in the copy itself, or in the
// kernels that read it. The checked call is that one or the next, which reads whatever damage has
// stayed.
TEST_P(OneWrongElement, NeverComesOutOfAResidentCopy) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  const Index order = std::lround(std::sqrt((1 << 20) / element_bytes(precision))) + 1;
  Saboteur saboteur(sandbox, precision);
  saboteur.run([&] {
    const int trials = trial_count(6);
    int noticed = 0;
    for (const char* routine : {"gemv", is_complex(precision) ? "hemv" : "symv", "trsv"}) {
      noticed += sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        // A matrix with absent pages between its lines cannot be watched.
        std::optional<Trial> trial;
        while (!trial || trial->first_input().ld() > order + 3)
          trial.emplace(routine, precision, std::array<Index, 3>{order, order, 1}, random);
        trial->rehearse(2);
        arm();
        trial->rehearse(static_cast<int>(random.between(0, 1)));
        trial->check();
      });
    }
    EXPECT_GE(noticed, trials);
  });
}

// Rows and columns that hold NaN or Inf must not blind the check to the others.
TEST_P(OneWrongElement, IsFoundBesideNanAndInf) {
  constexpr Index kOrder = 120;
  Saboteur saboteur(sandbox, precision);
  saboteur.run([&] {
    for (const char* routine : {"gemm", "syrk", "symm", "trmm", "trsm"}) {
      const int trials = trial_count(12);
      const int noticed = sabotage(saboteur, trials, [&](Random& random, const auto& arm) {
        const auto filler = [&](Index rows, Index cols, bool is_right) {
          std::vector<Scalar> values(rows * cols);
          for (Scalar& value : values) value = random.value(precision);
          // In a triangle they would spoil much of the result.
          for (Index i = 0; i < 4 && (is_right || routine[0] != 't'); ++i)
            values[random.between(0, rows * cols - 1)] = i % 2 == 0 ? NAN : INFINITY;
          return values;
        };
        const PlainCall call(routine, precision, {kOrder, kOrder, kOrder}, random, filler);
        arm();
        call.call();
      });
      EXPECT_GE(noticed, trials / 3) << routine;
    }
  });
}

// More threads than this machine may have cores share small chunks, and wait for each other's
// windows. Wherever they stop, the count of what they have written must let the host finish.
TEST_P(OneWrongElement, StopsManyCopyThreadsAtAWholeWindow) {
  Saboteur saboteur(sandbox, precision);
  sandbox.set_profile(
      {{"pipeline",
        {{"direct", precision == Precision::c64 && tested_device()["type"] == "cpu"},
         {"ring_mib", 1},
         {"piece_kib", 16},
         {"transfer_kib", 64},
         {"run_bytes", 1024}}}});
  saboteur.run([&] {
    Random random(1);
    ElementFault& fault = saboteur.fault();
    int stopped_midway = 0;
    for (const std::string text :
         {"gemm:300x260x40", "gemm:2100x70x30:TN:beta=1", "gemm:70x60x2500:TN",
          "syrk:400x30:beta=1", "symm:300x200", "trmm:260x400:LLN", "trmm:400x260:RLN",
          "trsm:260x400:LUN", "trsm:1100x130:RLN", "trsm:400x260:RUN", "getrf:300", "potrf:300"}) {
      Operands operands(parse_case(letter_of(precision) + text));
      const bool is_lapack = operands.shape().is_factorisation();
      for (int trial = 0; trial < (is_lapack ? 1 : trial_count(3)); ++trial) {
        SCOPED_TRACE(text);
        const auto session = shared_session(7);
        const KernelParameters kernel = session->state().kernel(precision);
        ASSERT_EQ(session->try_variant({precision, kernel}), "");
        ASSERT_EQ(
            session->try_variant(
                {precision, kernel, is_lapack ? ProgramId::factorisations : ProgramId::multiply}),
            "");
        operands.refresh();
        const auto routine = operands.routine();
        const DevicePlan plan = routine->plan(session->state(), 7).value();
        fault.site = Site::download;
        fault.damage = Damage::garbage;
        fault.seed = random.between(0, INT64_MAX);
        fault.events = 0;
        fault.wanted_event = trial == 0 ? 0 : static_cast<int>(random.between(1, 5));
        const DeviceSession::Outcome outcome = session->run(*routine, plan);
        EXPECT_TRUE(outcome.progress.is_complete || fault.has_fired());
        fault.wanted_event = 0;
        stopped_midway += outcome.progress.has_begun() && !outcome.progress.is_complete ? 1 : 0;
        const bool discards_old_result = text == "gemm:300x260x40" || text == "symm:300x200";
        EXPECT_FALSE(discards_old_result && outcome.fault && outcome.progress.has_begun());
        if (!is_lapack) routine->finish(outcome.progress, &plan, HostBlas());
        EXPECT_NO_THROW(operands.check());
      }
    }
    EXPECT_GE(stopped_midway, 5);
  });
}

// The reference BLAS's testers allow 16 epsilons of the sum of the terms' magnitudes.
TEST(OneWrongElementInADeepSum, NeverReachesTheCaller) {
  constexpr Index kOrder = 48, kDepth = 131072;
  Sandbox sandbox;
  Random fixed(1);
  PlainCall product("gemm", Precision::f32, {kOrder, kOrder, kDepth}, fixed);
  const auto floats = [&](int i) { return reinterpret_cast<float*>(product.operand(i).data()); };
  std::vector<double> exact(kOrder * kOrder);
  for (Index k = 0; k < kDepth; ++k) {
    for (Index col = 0; col < kOrder; ++col) {
      const double factor = floats(1)[k + col * kDepth];
      for (Index row = 0; row < kOrder; ++row)
        exact[row + col * kOrder] += floats(0)[row + k * kOrder] * factor;
    }
  }
  Saboteur saboteur(sandbox, Precision::f32);
  sandbox.environment.erase("OFFBLAS_HOST_BLAS");
  sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
  saboteur.run([&] {
    const int trials = trial_count(12);
    const int noticed = sabotage(saboteur, trials, [&](Random&, const auto& arm) {
      arm();
      product.call();
      for (Index i = 0; i < kOrder * kOrder; ++i)
        ASSERT_NEAR(floats(2)[i], exact[i], 16 * FLT_EPSILON * kDepth / 4);
    });
    EXPECT_GT(noticed, trials / 3);
    sandbox.write("tally", std::to_string(noticed) + " of " + std::to_string(trials) + " noticed");
  });
  std::puts(sandbox.read("tally").c_str());
}

// These errors are a few times those of docs/reliability.md, since the probes are random. A
// thorough run prints the smallest that it always catches.
TEST(SmallestErrorCaught, IsAsDocumented) {
  struct Case {
    const char* routine;
    Precision precision;
    std::array<Index, 3> sizes;
    double in_upload, in_download;
  };
  constexpr Precision s = Precision::f32, d = Precision::f64;
  for (const Case& each :
       {Case{"gemm", s, {1024, 1024, 1024}, 0x1p-7, 0x1p-4},
        Case{"gemm", d, {1024, 1024, 1024}, 0x1p-31, 0x1p-30},
        Case{"gemm", s, {48, 48, 131072}, 0x1p-3, 0x1p-3},
        Case{"getrf", s, {768, 768, 0}, 0x1p-5, 0}, Case{"getrf", d, {768, 768, 0}, 0x1p-31, 0}}) {
    Sandbox sandbox;
    Random random(1);
    const PlainCall call(each.routine, each.precision, each.sizes, random);
    Saboteur saboteur(sandbox, each.precision);
    sandbox.environment.erase("OFFBLAS_HOST_BLAS");
    sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
    sandbox.environment.merge(only_pocl());  // The documented figures are PoCL's.
    saboteur.run([&] {
      const auto run = [&](const Saboteur::Arm& arm) {
        arm();
        call.call();
      };
      const auto catches = [&](Site site, double error) {
        saboteur.fault().offset = error;
        // That leaves out probes and pivots.
        saboteur.fault().min_bytes = each.sizes[2] > 0 ? 0 : 1 << 16;
        for (int i = trial_count(2); i > 0; --i) {
          if (!saboteur.trial(site, Damage::offset, run)) return false;
        }
        return true;
      };
      saboteur.warm_up(run);
      std::string found = letter_of(each.precision) + std::string(each.routine);
      for (const Site site : {Site::upload, Site::download}) {
        double error = site == Site::upload ? each.in_upload : each.in_download;
        if (error == 0) continue;
        EXPECT_TRUE(catches(site, error)) << found << " " << error;
        while (is_thorough() && catches(site, error / 2)) error /= 2;
        found += " " + testing::PrintToString(error);
      }
      sandbox.write("tally", found);
    });
    std::puts(sandbox.read("tally").c_str());
  }
}

}  // namespace
}  // namespace offblas::test
