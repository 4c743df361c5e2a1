// However a resident matrix changes, the next call must see the change. The changes are mostly of
// one element or one page, which the samples would miss, so that only the watch can find them.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstring>
#include <thread>

#include "system/write_watch/page_protection.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/resident.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

constexpr Index kHugePageBytes = 2 << 20;

// A matrix that begins 16 bytes into a huge page's worth of its own mapping, as malloc would place
// it.
struct MappedMatrix {
  static constexpr Index kBytes = 3 * kHugePageBytes;

  MappedMatrix(Random& random, bool has_huge_pages)
      : mapping(map_pages(kBytes + kHugePageBytes)),
        base(mapping + (-reinterpret_cast<Index>(mapping) & (kHugePageBytes - 1))),
        advice(madvise(base, kBytes, has_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE)),
        matrix(base + 16, random, 800, 800) {}
  MappedMatrix(const MappedMatrix&) = delete;
  MappedMatrix& operator=(const MappedMatrix&) = delete;
  ~MappedMatrix() { munmap(mapping, kBytes + kHugePageBytes); }

  // A whole huge page, and so also a whole small one, in the middle of the matrix.
  std::byte* middle() const { return base + kHugePageBytes; }

  std::byte *mapping, *base;
  int advice;
  IntegerMatrix matrix;
};

using Change = std::function<void(MappedMatrix&, Random&)>;

void change_by_reading_a_file(MappedMatrix& mapped, Random& /*random*/) {
  const Descriptor zeros(open("/dev/zero", O_RDONLY));
  ASSERT_EQ(read(zeros.get(), mapped.middle(), 8), 8);
}

void change_from_another_process(MappedMatrix& mapped, Random& /*random*/) {
  double value = -1;
  const iovec from{&value, sizeof value}, to{mapped.middle(), sizeof value};
  ASSERT_EQ(process_vm_writev(getpid(), &from, 1, &to, 1, 0), 8);
}

// The moved pages are protected too, and have not been written since.
void change_by_moving_watched_pages_in(MappedMatrix& mapped, Random& random) {
  MappedMatrix other(random, /*has_huge_pages=*/false);
  other.matrix.make_resident(random);
  ASSERT_EQ(mremap(other.middle(), page_bytes(), page_bytes(), MREMAP_MAYMOVE | MREMAP_FIXED,
                   mapped.middle()),
            mapped.middle());
}

void change_by_our_own_call(MappedMatrix& mapped, Random& /*random*/) {
  const double one = 1;
  call_blas(
      {.is_cblas = false}, Precision::f64, "ger",
      {Index{1}, Index{1}, Scalar(1), &one, Index{1}, &one, Index{1}, mapped.middle(), Index{1}});
}

// A second watch on the same pages must not erase the evidence that the first one needs.
void change_and_watch_an_overlapping_view(MappedMatrix& mapped, Random& random) {
  mapped.matrix.at(400, 400) += 1;
  IntegerMatrix reshaped = mapped.matrix;
  reshaped.ld = reshaped.rows = 700;
  reshaped.make_resident(random);
}

std::vector<std::pair<std::string, Change>> all_changes() {
  const auto discard = [](Index bytes) {
    return
        [bytes](MappedMatrix& mapped, Random&) { madvise(mapped.middle(), bytes, MADV_DONTNEED); };
  };
  return {{"a store", [](MappedMatrix& mapped, Random&) { mapped.matrix.at(3, 400) += 1; }},
          {"a store to the first element",
           [](MappedMatrix& mapped, Random&) { mapped.matrix.at(0, 0) += 1; }},
          {"a store to the last element",
           [](MappedMatrix& mapped, Random&) { mapped.matrix.at(799, 799) += 1; }},
          {"another thread's store",
           [](MappedMatrix& mapped, Random&) {
             std::thread([&] { mapped.matrix.at(3, 400) += 1; }).join();
           }},
          {"read", change_by_reading_a_file},
          {"process_vm_writev", change_from_another_process},
          {"discarding a page", discard(page_bytes())},
          {"discarding a huge page", discard(kHugePageBytes)},
          {"discarding a page and reading it",
           [=](MappedMatrix& mapped, Random& random) {
             discard(page_bytes())(mapped, random);
             EXPECT_EQ(*reinterpret_cast<volatile char*>(mapped.middle()), 0);
           }},
          {"mapping over a page",
           [](MappedMatrix& mapped, Random&) { map_pages(page_bytes(), mapped.middle()); }},
          {"moving watched pages in", change_by_moving_watched_pages_in},
          {"a store after a fork",
           [](MappedMatrix& mapped, Random&) {
             Forked([] {}).join();
             mapped.matrix.at(3, 400) += 1;
           }},
          {"a store after mprotect",
           [](MappedMatrix& mapped, Random&) {
             mprotect(mapped.middle(), page_bytes(), PROT_READ);
             mprotect(mapped.middle(), page_bytes(), PROT_READ | PROT_WRITE);
             *reinterpret_cast<double*>(mapped.middle()) += 1;
           }},
          {"our own call", change_by_our_own_call},
          {"a store and an overlapping view", change_and_watch_an_overlapping_view}};
}

struct Staleness : testing::Test {
  void SetUp() override { SKIP_UNLESS_WRITES_CAN_BE_WATCHED(); }

  // Expects fresh results from a matrix that must never become resident, while `change` alters it
  // behind the page tables' back.
  void expect_declined(const IntegerMatrix& matrix, const std::function<void()>& change) {
    for (int call = 0; call < 5; ++call) EXPECT_FALSE(matrix.is_resident(random));
    change();
    EXPECT_FALSE(matrix.is_resident(random));
  }

  Sandbox sandbox;
  Random random{1};
};

TEST_F(Staleness, EveryKindOfChangeIsSeen) {
  sandbox.run_on_device({}, [&] {
    for (const auto& [name, change] : all_changes()) {
      for (const bool has_huge_pages : {false, true}) {
        SCOPED_TRACE(name + (has_huge_pages ? ", in huge pages" : ""));
        MappedMatrix mapped(random, has_huge_pages);
        mapped.matrix.make_resident(random);
        EXPECT_TRUE(mapped.matrix.is_resident(random));
        change(mapped, random);
        EXPECT_FALSE(mapped.matrix.is_resident(random));
      }
    }
  });
}

TEST_F(Staleness, AChangedMatrixBecomesResidentAgain) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    for (int round = 0; round < 4; ++round) {
      mapped.matrix.at(random.between(0, 799), random.between(0, 799)) += 1;
      mapped.matrix.make_resident(random);
    }
  });
}

TEST_F(Staleness, DataBesideTheMatrixInItsEndPagesMayChange) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    mapped.matrix.make_resident(random);
    mapped.matrix.data[-1] = mapped.matrix.at(0, 800) = 1;
    EXPECT_TRUE(mapped.matrix.is_resident(random));
  });
}

// The new matrix has the old one's address, and differs in one element only.
TEST_F(Staleness, MemoryThatIsFreedAndAllocatedAgainIsSeen) {
  sandbox.run_on_device({}, [&] {
    for (const int mapping_threshold : {1 << 16, 16 << 20}) {
      mallopt(M_MMAP_THRESHOLD, mapping_threshold);
      for (int round = 0; round < 3; ++round) {
        const std::unique_ptr<void, decltype(&std::free)> memory(std::malloc(IntegerMatrix::kBytes),
                                                                 &std::free);
        Random same(7);
        const IntegerMatrix matrix(memory.get(), same);
        matrix.at(100, 100) = round;
        EXPECT_FALSE(matrix.is_resident(random));
        matrix.make_resident(random);
      }
    }
  });
}

TEST_F(Staleness, AForkedChildStartsAfreshAndLeavesItsParentResident) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    mapped.matrix.make_resident(random);
    Forked([&] {
      mapped.matrix.at(3, 400) += 1;
      EXPECT_FALSE(mapped.matrix.is_resident(random));
      mapped.matrix.make_resident(random);
    }).join();
    EXPECT_TRUE(mapped.matrix.is_resident(random));
  });
}

TEST_F(Staleness, ClosingTheWatchsDescriptorsLosesNoChange) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    for (const char* kind : {"userfaultfd", "pagemap"}) {
      mapped.matrix.make_resident(random);
      for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        // Once one of its descriptors is gone, the library's own thread may close the other.
        std::error_code was_closed;
        if (count_of(kind, std::filesystem::read_symlink(entry, was_closed)) > 0)
          close(std::stoi(entry.path().filename()));
      }
      mapped.matrix.at(3, 400) += 1;
      EXPECT_FALSE(mapped.matrix.is_resident(random));
      EXPECT_TRUE(eventually([] {
        return resident_device_bytes() == 0 && !has_descriptor_of("userfaultfd") &&
               !has_descriptor_of("pagemap");
      }));
    }
  });
}

TEST_F(Staleness, SharedAndFileBackedMemoryIsDeclined) {
  sandbox.run_on_device({}, [&] {
    const IntegerMatrix shared(
        map_pages(IntegerMatrix::kBytes, nullptr, MAP_SHARED | MAP_ANONYMOUS), random);
    expect_declined(shared, [&] { Forked([&] { shared.at(3, 100) += 1; }).join(); });

    const std::string bytes(reinterpret_cast<const char*>(shared.data), IntegerMatrix::kBytes);
    const Descriptor file(open(sandbox.write("matrix", bytes).c_str(), O_RDWR));
    for (const int flags : {MAP_SHARED, MAP_PRIVATE}) {
      IntegerMatrix mapped = shared;
      mapped.data =
          reinterpret_cast<double*>(map_pages(IntegerMatrix::kBytes, nullptr, flags, file.get()));
      const double value = flags;
      expect_declined(mapped, [&] { ASSERT_EQ(pwrite(file.get(), &value, 8, 500'000), 8); });
    }
  });
}

// The kernel writes to a registered buffer as a network card would, without touching a page table.
TEST_F(Staleness, AProcessWithPinnedPagesIsDeclined) {
  io_uring_params parameters{};
  if (!Descriptor(static_cast<int>(syscall(SYS_io_uring_setup, 1, &parameters))))
    GTEST_SKIP() << "needs io_uring";
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    parameters = {};
    const Descriptor ring(static_cast<int>(syscall(SYS_io_uring_setup, 1, &parameters)));
    const iovec pinned{mapped.middle(), 4096};
    ASSERT_EQ(syscall(SYS_io_uring_register, ring.get(), IORING_REGISTER_BUFFERS, &pinned, 1), 0);
    expect_declined(mapped.matrix, [&] {
      const auto map_ring = [&](off_t offset) {
        return mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.get(), offset);
      };
      auto* queue = static_cast<std::uint32_t*>(map_ring(IORING_OFF_SQ_RING));
      io_uring_sqe& request = *static_cast<io_uring_sqe*>(map_ring(IORING_OFF_SQES));
      const Descriptor zeros(open("/dev/zero", O_RDONLY));
      request.opcode = IORING_OP_READ_FIXED;
      request.fd = zeros.get();
      request.addr = reinterpret_cast<std::uint64_t>(mapped.middle());
      request.len = sizeof(double);
      queue[parameters.sq_off.tail / sizeof *queue] = 1;
      syscall(SYS_io_uring_enter, ring.get(), 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0);
      ASSERT_EQ(*reinterpret_cast<double*>(mapped.middle()), 0);
    });
  });
}

TEST_F(Staleness, AProcessWithItsOwnUserfaultfdIsDeclinedAndUndisturbed) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    const std::unique_ptr<PageProtection> own = PageProtection::open();
    const auto first = reinterpret_cast<Index>(mapped.base);
    expect_declined(mapped.matrix, [&] {
      EXPECT_TRUE(own->enrol({first, first + MappedMatrix::kBytes}));
    });
  });
}

// The second line of defence: a program breaks its promise, so there is no watch to see the change.
TEST_F(Staleness, TheSamplesSeeARewrittenMatrix) {
  sandbox.run_on_device({}, [&] {
    const MappedMatrix mapped(random, /*has_huge_pages=*/false);
    vouch_for(mapped.base, MappedMatrix::kBytes);
    mapped.matrix.make_resident(random);
    mapped.matrix.fill(random);
    EXPECT_FALSE(mapped.matrix.is_resident(random));
  });
}

}  // namespace
}  // namespace offblas::test
