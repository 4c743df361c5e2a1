#include "offload/protocol/footprint.hpp"

namespace offblas {
namespace {

using namespace command;

bool overlap(const std::array<Region, 2>& some, const std::array<Region, 2>& others) {
  return std::any_of(some.begin(), some.end(), [&](const Region& region) {
    return region.overlaps(others[0]) || region.overlaps(others[1]);
  });
}

// There is no default: a command without a footprint would race with all others.
Footprint touched_by(const Upload& upload) { return {{upload.to}}; }
Footprint touched_by(const Download& download) { return {{}, {download.from}}; }
Footprint touched_by(const Pack& pack) { return {{pack.to.extent()}, {pack.from.extent()}}; }
Footprint touched_by(const Multiply& multiply) {
  return {{multiply.result.extent(), multiply.partials},
          {multiply.left.extent(), multiply.right.extent()}};
}
Footprint touched_by(const Emulate& emulate) { return touched_by(emulate.operands); }
Footprint touched_by(const Reduce& reduce) {
  return {{reduce.operands.result.extent()}, {reduce.operands.partials}};
}
Footprint touched_by(const Triangle& triangle) {
  Footprint footprint = touched_by(triangle.operands);
  if (triangle.solves) footprint.written[1] = triangle.operands.right.extent();
  return footprint;
}
Footprint touched_by(const Copy& copy) { return {{copy.to.extent()}, {copy.from.extent()}}; }
Footprint touched_by(const Panel& panel) { return {{panel.columns.extent(), panel.aux.extent()}}; }
Footprint touched_by(const Latrd& latrd) { return {{latrd.square.extent(), latrd.work.extent()}}; }
Footprint touched_by(const Labrd& labrd) { return {{labrd.matrix.extent(), labrd.work.extent()}}; }
Footprint touched_by(const Laswp& swap) { return {{swap.columns.extent()}, {swap.aux.extent()}}; }
Footprint touched_by(const Orient& orient) { return {{orient.columns.extent()}}; }
Footprint touched_by(const Gemv& gemv) {
  return {{gemv.to.extent()}, {gemv.matrix.extent(), gemv.from.extent()}};
}
// As if it wrote the columns, so that it comes before the probes that vouch for them.
Footprint touched_by(const Checksum& sum) { return {{sum.to.extent(), sum.columns.extent()}}; }

Footprint touched_by(const Priority&) { return {}; }

// These run alone.
Footprint touched_by(const Open&) { return {}; }
Footprint touched_by(const Prepare&) { return {}; }
Footprint touched_by(const Reserve&) { return {}; }
Footprint touched_by(const Trace&) { return {}; }

}  // namespace

bool Footprint::conflicts_with(const Footprint& other) const {
  return overlap(written, other.written) || overlap(written, other.read) ||
         overlap(read, other.written);
}

Footprint footprint_of(const Command& command) {
  return std::visit([](const auto& each) { return touched_by(each); }, command);
}

}  // namespace offblas
