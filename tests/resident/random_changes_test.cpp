// A seeded mixture of calls and of all the ways in which their matrices change, with threads,
// forks, evictions and killed workers. Every result must be that of the memory's present contents.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/uio.h>

#include <thread>

#include "system/write_watch/page_protection.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/resident.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

// A matrix from malloc, and the steps that one thread takes on it.
class RestlessMatrix {
 public:
  explicit RestlessMatrix(unsigned seed) : random_(seed) { allocate(); }

  // Mostly makes a call, and now and then changes the matrix.
  void step() {
    const Index choice = random_.between(0, 499);
    if (choice < 10) return change(choice);
    const Index skipped = random_.between(0, 9) == 0 ? random_.between(1, 4) : 0;
    IntegerMatrix view = matrix_->block({skipped, kOrder}, {0, kOrder - skipped});
    // Another leading dimension makes a second resident matrix in the same pages.
    if (choice < 30) view.rows = view.ld = kOrder - 4;
    view.expect_fresh_product(random_);
  }

 private:
  static constexpr Index kOrder = IntegerMatrix::kOrder;

  // The contents are those of the last allocation but for one element, so that samples miss it.
  void allocate() {
    memory_.reset();
    memory_.reset(std::malloc(IntegerMatrix::kBytes));
    Random same(1);
    matrix_.emplace(memory_.get(), same);
    *any_element() += 1;
  }

  double* any_element() {
    // One time in four, it lies in a partial page at an end.
    const Index last = kOrder * kOrder - 1;
    return matrix_->data + random_.pick(std::array{
                               Index{0}, last, random_.between(0, last), random_.between(0, last),
                               random_.between(0, last), random_.between(0, last),
                               random_.between(0, last), random_.between(0, last)});
  }

  std::byte* any_whole_page() {
    auto* inside =
        reinterpret_cast<std::byte*>(&matrix_->at(0, random_.between(kOrder / 4, kOrder / 2)));
    return inside - reinterpret_cast<Index>(inside) % page_bytes();
  }

  void change(Index kind) {
    double* element = any_element();
    double other = *element + 1;
    const iovec from{&other, sizeof other}, to{element, sizeof other};
    switch (kind) {
      case 0: std::thread([&] { *element = other; }).join(); break;
      case 1: ASSERT_EQ(read(Descriptor(open("/dev/zero", O_RDONLY)).get(), element, 8), 8); break;
      case 2: ASSERT_EQ(process_vm_writev(getpid(), &from, 1, &to, 1, 0), 8); break;
      case 3:
        call_blas({.is_cblas = false}, Precision::f64, "gemv",
                  {op_flag('N'), Index{1}, Index{1}, Scalar(1), &kOne, Index{1}, &kOne, Index{1},
                   Scalar(1), element, Index{1}});
        break;
      case 4: allocate(); break;
      case 5: matrix_->fill(random_); break;
      case 6: replace_a_page(); break;
      default: *element = other;
    }
  }

  // A discarded page cannot be watched, so it is written again after one call.
  void replace_a_page() {
    std::byte* page = any_whole_page();
    switch (random_.between(0, 2)) {
      case 0: madvise(page, page_bytes(), MADV_DONTNEED); break;
      case 1: map_pages(page_bytes(), page); break;
      default:
        mremap(map_pages(page_bytes()), page_bytes(), page_bytes(), MREMAP_MAYMOVE | MREMAP_FIXED,
               page);
    }
    matrix_->expect_fresh_product(random_);
    *reinterpret_cast<double*>(page) = 1;
  }

  static constexpr double kOne = 1;

  Random random_;
  std::unique_ptr<void, decltype(&std::free)> memory_{nullptr, &std::free};
  std::optional<IntegerMatrix> matrix_;
};

void mix_changes_and_calls(int steps) {
  Sandbox sandbox;
  // Seven of the matrices fit, and there are more.
  const Outcome outcome =
      sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_DEVICE_MEMORY", "9M"}}, [&] {
        Random random(first_trial_seed() + 1);
        std::deque<RestlessMatrix> matrices;
        for (unsigned i = 0; i < 9; ++i) matrices.emplace_back(first_trial_seed() + i);
        constexpr int kRun = 25;  // The steps on one matrix, before the next is chosen.
        const auto run_on = [&](Index matrix) {
          for (int i = 0; i < kRun; ++i) matrices[matrix].step();
        };
        for (int run = 1; run * kRun <= steps && !testing::Test::HasFailure(); ++run) {
          const Index matrix = random.between(0, 8);
          if (run % 70 == 0) sandbox.kill_workers();
          if (run % 20 == 0) Forked([&] { run_on(matrix); }).join();
          if (random.between(0, 4) > 0) {
            run_on(matrix);
            continue;
          }
          const std::jthread beside([&] { run_on((matrix + 1) % 9); });
          run_on(matrix);
        }
        EXPECT_GT(resident_calls(), steps / 2);
      });
  EXPECT_EQ(count_of("failed its check", outcome.err), 0) << outcome.err;
  EXPECT_EQ(count_of("refused a command", outcome.err), 0) << outcome.err;
}

TEST(RandomChanges, NeverGiveAStaleResult) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  mix_changes_and_calls(4000);
}

TEST(RandomChanges, NeverGiveAStaleResultIn100000Steps) {
  SKIP_UNLESS_WRITES_CAN_BE_WATCHED();
  mix_changes_and_calls(100'000);
}

}  // namespace
}  // namespace offblas::test
