#include "offload/client/recovery.hpp"

#include "host/factorisation.hpp"
#include "offload/client/schedule.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

class Remainder final : public Steps {
 public:
  Remainder(Index delivered, const HostBlas& host) : delivered_(delivered), host_(host) {}

  void upload(const MatrixView&, const Region&) override {}
  void run(const Command&) override {}

  void download(const Region&, const Problem& problem, const Delivery& tile) override {
    const Block& block = tile.block;
    const Index done = std::min(delivered_, block.size());
    delivered_ -= done;
    for (const Block& rest : blocks_after(problem, block, done)) {
      if (rest.is_empty()) continue;
      for (const Problem& part : parts_for(problem, rest)) host_.run(part);
    }
  }

 private:
  Index delivered_;
  const HostBlas& host_;
};

}  // namespace

void finish_on_host(Job job, std::span<const TilePlan> plans, Index elements_delivered,
                    const HostBlas& host) {
  if (job.front().is_factorisation()) {
    const InsideHostBlas inside;
    return finish_factorisation(job.front(), elements_delivered, host);
  }
  Remainder remainder(elements_delivered, host);
  schedule(job, plans, {}, remainder);
}

}  // namespace offblas
