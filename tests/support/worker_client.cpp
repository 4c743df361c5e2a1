#include "tests/support/worker_client.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

WorkerLaunch own_launch() {
  const Settings settings = settings_from_environment();
  const bool is_index = !settings.device.empty() && std::isdigit(settings.device[0]) != 0;
  return shared_launch(settings, is_index ? std::stoul(settings.device) : 0);
}

}  // namespace

std::string own_worker_address() {
  const WorkerOptions options = own_launch().options;
  return options.is_shared() ? options.address() : "";
}

std::shared_ptr<const Board> own_worker_board() {
  return ask_worker(own_worker_address(), 10'000).value().board;
}

std::unique_ptr<WorkerConnection> shared_connection() {
  return start_worker(std::make_unique<WorkerConnection>(own_launch()));
}

std::unique_ptr<DeviceSession> shared_session(int copy_threads) {
  return open_session(shared_connection(), settings_from_environment(), copy_threads);
}

void expect_right_product(DeviceSession& session) {
  constexpr Precision kPrecision = Precision::f64;
  constexpr Index n = 40;
  const auto& variants = session.state().profile.precisions[index_of(kPrecision)].kernels;
  ASSERT_EQ(session.try_variant({kPrecision, variants.front()}), "");
  std::vector<double> twos(n * n, 2), product(n * n);
  const MatrixView operand = col_major(kPrecision, twos.data(), n, n, n);
  session.solve({1, 0, operand, operand, col_major(kPrecision, product.data(), n, n, n)});
  EXPECT_EQ(std::ranges::count(product, 4 * n), n * n);
}

Channel& library_channel() {
  std::istringstream maps(read_file("/proc/self/maps", 1 << 24).value());
  for (std::string line; std::getline(maps, line);) {
    if (line.find("rw-s 00000000") == std::string::npos ||
        line.find("memfd:offblas") == std::string::npos)
      continue;
    const std::size_t begin = std::stoul(line, nullptr, 16);
    const std::size_t end = std::stoul(line.substr(line.find('-') + 1), nullptr, 16);
    if (std::cmp_not_equal(end - begin, round_up(sizeof(Channel), sysconf(_SC_PAGESIZE)))) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<Channel*>(begin);
  }
  throw std::runtime_error("the channel is not mapped");
}

Forked::Forked(const std::function<void()>& body) : id_((std::fflush(nullptr), fork())) {
  if (id_ != 0) return;
  body();
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

Forked::~Forked() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Forked::join() {
  int status = -1;
  waitpid(std::exchange(id_, 0), &status, 0);
  EXPECT_EQ(status, 0);
}

void Forked::await_stop() const {
  int status = 0;
  waitpid(id_, &status, WUNTRACED);
  EXPECT_TRUE(WIFSTOPPED(status));
}

}  // namespace offblas::test
