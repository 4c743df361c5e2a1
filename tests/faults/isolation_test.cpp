// The clients of a shared worker cannot harm each other.

#include <gmock/gmock.h>

#include <csignal>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/faulty_driver.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

// Only varies the moment at which the worker meets something. No expectation depends on it.
void pause_for(Index milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

[[noreturn]] void multiply_for_ever() {
  Random random(1);
  const GemmTrial trial({.m = 600, .n = 600, .k = 600}, random);
  for (;;) trial.call();
}

template <class Action>
DeviceFault fault_of(Action action) {
  try {
    action();
  } catch (const DeviceFault& fault) {
    return fault;
  }
  return DeviceFault("none");
}

struct Isolation : testing::Test, FaultyDriver {
  Isolation() {
    sandbox.environment["OFFBLAS_HOST_BLAS"] = "";
    sandbox.environment["FAULT"] = "armed 0 -";
    sandbox.environment["POCL_MEMORY_LIMIT"] = "1";  // In GiB.
    sandbox.environment.merge(only_pocl());
  }

  // The bystander's calls must all run on the device, in one worker, without a fault.
  void beside_a_bystander(const std::function<void()>& body) {
    sandbox.run_on_device({}, [&] {
      one_gemm();
      const std::vector<int> workers = sandbox.workers();
      body();
      check_random_gemms(Precision::f64, 5, 60, 2);
      EXPECT_EQ(sandbox.workers(), workers);
    });
  }
};

TEST_F(Isolation, AClientThatIsStoppedOrKilledInACallBlocksNobody) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile({{"pipeline", {{"direct", is_direct}}}});
    beside_a_bystander([] {
      const auto board = own_worker_board();
      const auto queued_calls = [&] { return board->load_of_other_clients(getpid()).calls; };
      Random random(1);
      for (int round = 0; round < 6; ++round) {
        const Forked client(multiply_for_ever);
        ASSERT_TRUE(eventually([&] { return queued_calls() == 1; }));
        pause_for(random.between(0, 20));
        if (round % 2 == 0) {
          kill(client.id(), SIGSTOP);
          client.await_stop();
          EXPECT_TRUE(eventually([&] { return queued_calls() == 0; }));
        }
        one_gemm();
      }
      EXPECT_TRUE(eventually([&] {
        return std::ranges::all_of(board->clients(), [](const Board::Client& client) {
          return client.process == getpid() || client.device_bytes == 0;
        });
      })) << "their device memory must be free";
    });
  }
}

TEST_F(Isolation, CommandsAreValidatedAgainstTheClientsOwnBuffers) {
  beside_a_bystander([] {
    for (const Region outside : {Region{Pool::result, 0, 256}, Region{Pool::staging, 4096, 256},
                                 Region{Pool::staging, -256, 512}}) {
      const auto session = shared_session();
      session->pipeline().run(command::Reserve{{4096}, 4096});
      const auto download = [&] {
        session->pipeline().run(command::Download{outside});
        session->pipeline().finish();
      };
      EXPECT_THAT(fault_of(download).what(), HasSubstr("a region lies outside its pool"));
    }
  });
}

TEST_F(Isolation, NonsenseEndsOnlyItsOwnSession) {
  for (const bool is_direct : {false, true}) {
    sandbox.set_profile({{"pipeline", {{"direct", is_direct}}}});
    beside_a_bystander([] {
      Random random(1);
      for (int round = 0; round < 20; ++round) {
        const auto session = shared_session();
        expect_right_product(*session);
        Channel& channel = session->worker().channel();
        const Index submitted = channel.submitted + 2;
        // The worker meets impossible counters in the middle of a transfer, or random commands.
        if (round % 2 == 0) {
          session->pipeline().run(command::Upload{{Pool::staging, 0, 256}});
          session->pipeline().run(command::Download{{Pool::result, 0, 256}});
          channel.uploads.produced = channel.downloads.consumed =
              random.pick(std::array<Index, 3>{INT64_MIN, -1, INT64_MAX});
          channel.worker_bell.ring();
          pause_for(10);
        }
        for (char& byte :
             std::span(reinterpret_cast<char*>(&channel), sizeof channel - sizeof(Timeline)))
          byte = static_cast<char>(random.between(0, 255));
        if (round % 4 == 1) channel.submitted = submitted;
        channel.worker_bell.ring();
        EXPECT_TRUE(eventually([&] {
          return fault_of([&] { session->worker().check_alive(); }).what() != std::string("none");
        }));
      }
    });
  }
}

TEST_F(Isolation, SoDoesABadHello) {
  beside_a_bystander([] {
    const Descriptor silent = connect_to(own_worker_address());
    const Descriptor channel = create_shared_memory(sizeof(Channel));
    const Descriptor too_small = create_shared_memory(4096);
    const Descriptor shrinkable(memfd_create("shrinkable", 0));
    ASSERT_EQ(ftruncate(shrinkable.get(), sizeof(Channel)), 0);
    for (const auto& [text, file] : {std::pair{std::string_view("another build"), channel.get()},
                                     {kProtocol, too_small.get()},
                                     {kProtocol, shrinkable.get()},
                                     {kProtocol, silent.get()}}) {
      const Descriptor socket = connect_to(own_worker_address());
      send_message(socket.get(), text, {file});
      ASSERT_TRUE(is_readable_within(socket.get(), 10'000));
      EXPECT_FALSE(receive_message(socket.get()));
    }
    Forked(one_gemm).join();
  });
}

TEST_F(Isolation, ABuildStallsNoOtherClient) {
  beside_a_bystander([&] {
    sandbox.write("fired.armed", "clBuildProgram 1 hang");
    const Forked builder([] { check_random_gemms(Precision::f32, 1, 60, 1); });
    ASSERT_TRUE(eventually([&] { return fired(); }));
    one_gemm();
    Forked(one_gemm).join();
    check_random_gemms(Precision::c128, 1, 60, 1);
  });
}

TEST_F(Isolation, AfterADriverFaultEachClientFinishesOnTheHost) {
  const Outcome outcome = sandbox.run({}, [&] {
    std::list<Forked> clients;
    for (int i = 0; i < 3; ++i) {
      clients.emplace_back([] {
        one_gemm();
        raise(SIGSTOP);
        one_gemm();
        one_gemm();
      });
      clients.back().await_stop();
    }
    // All three are in their calls before the worker sees any.
    const int worker = sandbox.freeze_worker();
    for (const Forked& client : clients) kill(client.id(), SIGCONT);
    sandbox.write("fired.armed", "clEnqueueNDRangeKernel 1 abort");
    for (const Forked& client : clients)
      EXPECT_TRUE(eventually([&] { return is_asleep(client.id()); }));
    kill(worker, SIGCONT);
    for (Forked& client : clients) client.join();
  });
  EXPECT_EQ(outcome.all_host_calls(), 3);
  EXPECT_EQ(outcome.faults, 3);
  EXPECT_EQ(count_of("no result is lost", outcome.err), 3);
  EXPECT_EQ(outcome.all_device_calls(), 6);
}

TEST_F(Isolation, DeviceMemoryIsBudgeted) {
  beside_a_bystander([] {
    const Index share = round_up(own_worker_board()->memory_budget / 8, kAlignment);
    const auto take_most = [&](DeviceSession& session) {
      session.pipeline().run(command::Reserve{{share, share, share, share, share}, 5 * share});
      session.pipeline().finish();
    };
    const auto first = shared_session();
    take_most(*first);
    EXPECT_EQ(kind_of(fault_of([&] { take_most(*shared_session()); })), FaultKind::busy);
    first->release();
    // A client waits only a second for an idle one to wipe its memory, and a busy machine is
    // slower.
    std::unique_ptr<DeviceSession> second;
    ASSERT_TRUE(eventually([&] {
      second = shared_session();
      return fault_of([&] { take_most(*second); }).what() == std::string("none");
    }));
    Index taken = 0;
    const auto board = own_worker_board();
    for (const Board::Client& client : board->clients()) taken += client.device_bytes;
    EXPECT_LE(taken, board->memory_budget);
    ASSERT_TRUE(first->wake());
    expect_right_product(*first);
  });
}

TEST_F(Isolation, PinnedMemoryIsBudgeted) {
  beside_a_bystander([] {
    std::vector<std::unique_ptr<DeviceSession>> sessions(20);
    Index wanted = 0;
    for (auto& session : sessions) {
      session = shared_session();
      expect_right_product(*session);
      wanted += mapped_bytes(session->state().profile.pipeline);
    }
    const auto board = own_worker_board();
    ASSERT_GT(wanted, board->device.memory_bytes / 4);
    EXPECT_LE(board->pinned_bytes, board->device.memory_bytes / 4);
    EXPECT_GT(board->pinned_bytes, wanted / 2);
  });
}

}  // namespace
}  // namespace offblas::test
