#include "offload/worker/scoreboard.hpp"

#include <gtest/gtest.h>

namespace offblas::test {
namespace {

using Ids = std::vector<Index>;

TEST(Scoreboard, OrdersExactlyTheCommandsThatConflict) {
  Scoreboard board;
  const Index write = board.add(command::Upload{{Pool::result, 0, 512}});
  const Index beside = board.add(command::Upload{{Pool::result, 512, 512}});
  const Index other_pool = board.add(command::Upload{{Pool::staging, 0, 512}});
  const Index read = board.add(command::Download{{Pool::result, 256, 512}});
  const Index second_read = board.add(command::Download{{Pool::result, 256, 256}});
  const Index overwrite = board.add(command::Upload{{Pool::result, 0, 512}});
  EXPECT_EQ(board.blockers(beside), Ids{});
  EXPECT_EQ(board.blockers(other_pool), Ids{});
  EXPECT_EQ(board.blockers(read), (Ids{write, beside}));
  EXPECT_EQ(board.blockers(second_read), Ids{write});
  EXPECT_EQ(board.blockers(overwrite), (Ids{read, second_read}));

  board.finish(beside);
  EXPECT_EQ(board.blockers(read), Ids{write});
  EXPECT_EQ(board.first_unfinished(), write);
  board.finish(write);
  EXPECT_EQ(board.first_unfinished(), other_pool);
}

}  // namespace
}  // namespace offblas::test
