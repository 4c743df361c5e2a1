#include "system/memory_map.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <filesystem>

#include "system/files.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// A plugin may be unloaded, and another one loaded in its place, with the same size or not.
TEST(MemoryMap, NamesTheFileWhoseCodeIsAtAnAddressNow) {
  constexpr std::size_t kBlock = 1 << 16;  // A whole number of pages on every system.
  Sandbox sandbox;
  auto* place =
      static_cast<char*>(mmap(nullptr, 2 * kBlock, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(place, MAP_FAILED);
  for (const auto& [name, bytes] :
       {std::pair{"first", kBlock}, {"same size", kBlock}, {"larger", 2 * kBlock}}) {
    sandbox.write(name, "code");
    const std::string path = std::filesystem::canonical(sandbox.path(name));
    const Descriptor file(open(path.c_str(), O_RDONLY));
    ASSERT_EQ(mmap(place, bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file.get(), 0),
              place);
    EXPECT_EQ(file_mapped_at(place), path);
    EXPECT_EQ(file_mapped_at(place + bytes - 1), path);
  }
  // Code that is compiled at run time lies in no file.
  ASSERT_EQ(mmap(place, 2 * kBlock, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS,
                 -1, 0),
            place);
  EXPECT_EQ(file_mapped_at(place), "");
  munmap(place, 2 * kBlock);
}

}  // namespace
}  // namespace offblas::test
