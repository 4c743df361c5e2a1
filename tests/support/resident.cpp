#include "tests/support/resident.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "system/write_watch/page_protection.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {

bool can_watch_writes() {
  return !PageProtection::obstacle_from_filter() && PageProtection::open() != nullptr;
}

int resident_calls() {
  const auto report_line =
      reinterpret_cast<char* (*)()>(dlsym(offblas_library(), "offblas_report_line"));
  const std::unique_ptr<char, decltype(&std::free)> line(report_line(), &std::free);
  const std::string_view text = line.get(), key = R"("resident_calls":)";
  int calls = 0;
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1))
    calls += std::atoi(&text[at + key.size()]);
  return calls;
}

Index resident_device_bytes() {
  Index bytes = 0;
  for (const auto& each : library_channel().resident_bytes) bytes += each;
  return bytes;
}

void vouch_for(const void* data, std::size_t bytes) {
  reinterpret_cast<decltype(&vouch_for)>(dlsym(offblas_library(), "offblas_constant_begin"))(data,
                                                                                             bytes);
}

void stop_vouching_for(const void* data, std::size_t bytes) {
  reinterpret_cast<decltype(&vouch_for)>(dlsym(offblas_library(), "offblas_constant_end"))(data,
                                                                                           bytes);
}

IntegerMatrix::IntegerMatrix(void* memory, Random& random, Index row_count, Index col_count)
    : data(static_cast<double*>(memory)), rows(row_count), cols(col_count), ld(row_count) {
  fill(random);
}

IntegerMatrix IntegerMatrix::block(Range part_rows, Range part_cols) const {
  IntegerMatrix part = *this;
  part.data = &at(part_rows.begin, part_cols.begin);
  part.rows = part_rows.size();
  part.cols = part_cols.size();
  return part;
}

void IntegerMatrix::fill(Random& random) const {
  std::minstd_rand quick(random.between(1, INT32_MAX));
  for (Index col = 0; col < cols; ++col) {
    for (Index row = 0; row < rows; ++row) at(row, col) = static_cast<double>(1 + quick() % 999);
  }
}

void IntegerMatrix::expect_fresh_product(Random& random) const {
  const char op = random.letter("NT");
  std::vector<double> x(op == 'N' ? cols : rows), y(op == 'N' ? rows : cols), wanted(y.size());
  for (double& each : x) each = static_cast<double>(random.between(1, 9));
  call_blas({.is_cblas = false}, Precision::f64, "gemv",
            {op_flag(op), rows, cols, Scalar(1), data, ld, x.data(), Index{1}, Scalar(0), y.data(),
             Index{1}});
  for (Index col = 0; col < cols; ++col) {
    for (Index row = 0; row < rows; ++row)
      wanted[op == 'N' ? row : col] += at(row, col) * x[op == 'N' ? col : row];
  }
  EXPECT_TRUE(y == wanted) << "the product is stale or wrong";
}

bool IntegerMatrix::is_resident(Random& random) const {
  const int before = resident_calls();
  expect_fresh_product(random);
  return resident_calls() > before;
}

void IntegerMatrix::make_resident(Random& random) const {
  expect_fresh_product(random);
  expect_fresh_product(random);
  EXPECT_TRUE(is_resident(random));
}

bool has_descriptor_of(const std::string& kind) {
  return std::ranges::any_of(
      std::filesystem::directory_iterator("/proc/self/fd"), [&](const auto& entry) {
        std::error_code was_closed;
        return count_of(kind, std::filesystem::read_symlink(entry, was_closed)) > 0;
      });
}

std::byte* map_pages(Index bytes, void* address, int flags, int file) {
  void* memory = mmap(address, bytes, PROT_READ | PROT_WRITE,
                      flags | (address != nullptr ? MAP_FIXED : 0), file, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map pages");
  return static_cast<std::byte*>(memory);
}

}  // namespace offblas::test
