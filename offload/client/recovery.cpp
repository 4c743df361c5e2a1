#include "offload/client/recovery.hpp"

#include "host/factorisation.hpp"
#include "offload/client/schedule.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Replays a schedule without a device, and visits the blocks that were not written.
class Remainder final : public Steps {
 public:
  using Visitor = void(const Problem&, const Block&, const HostBlas&);

  Remainder(Index delivered, const HostBlas& host, Visitor* visit)
      : delivered_(delivered), host_(host), visit_(visit) {}

  void upload(const MatrixView&, const Region&) override {}
  void run(const Command&) override {}
  void exceed_plan() override {}  // That may be the very fault, and no memory is needed here.

  void download(const Region&, const Problem& problem, const Delivery& tile) override {
    const Index done = std::min(delivered_, tile.block.size());
    delivered_ -= done;
    for (const Block& rest : blocks_after(problem, tile.block, done)) {
      if (!rest.is_empty()) visit_(problem, rest, host_);
    }
  }

 private:
  Index delivered_;
  const HostBlas& host_;
  Visitor* visit_;
};

void apply_alpha(const Problem& problem, const Block& block, const HostBlas& host) {
  host.run(scaling(problem.alpha, problem.c.block(block)));
}

void compute(const Problem& problem, const Block& block, const HostBlas& host) {
  Problem rest = problem;
  if (problem.needs_alpha_first()) rest.alpha = 1;
  for (const Problem& part : parts_for(rest, block)) host.run(part);
}

}  // namespace

void finish_on_host(Job job, std::span<const TilePlan> plans, Index elements_delivered,
                    const HostBlas& host) noexcept {
  if (job.front().is_factorisation()) {
    const InsideHostBlas inside;
    return finish_factorisation(job.front(), elements_delivered, host);
  }
  const auto for_each_block = [&](Remainder::Visitor* visit) {
    Remainder remainder(elements_delivered, host, visit);
    schedule(job, plans, {}, remainder);
  };
  if (job.front().needs_alpha_first()) for_each_block(apply_alpha);
  for_each_block(compute);
}

}  // namespace offblas
