#include "offload/protocol/footprint.hpp"

namespace offblas {
namespace {

bool overlap(const std::array<Region, 2>& some, const std::array<Region, 2>& others) {
  return std::any_of(some.begin(), some.end(), [&](const Region& region) {
    return region.overlaps(others[0]) || region.overlaps(others[1]);
  });
}

Footprint footprint_of(const command::Multiply& multiply) {
  return {{multiply.result.extent(), multiply.partials},
          {multiply.left.extent(), multiply.right.extent()}};
}

}  // namespace

bool Footprint::conflicts_with(const Footprint& other) const {
  return overlap(written, other.written) || overlap(written, other.read) ||
         overlap(read, other.written);
}

Footprint footprint_of(const Command& command) {
  if (const auto* upload = std::get_if<command::Upload>(&command)) return {{upload->to}};
  if (const auto* download = std::get_if<command::Download>(&command))
    return {{}, {download->from}};
  if (const auto* pack = std::get_if<command::Pack>(&command))
    return {{pack->to.extent()}, {pack->from.extent()}};
  if (const auto* multiply = std::get_if<command::Multiply>(&command))
    return footprint_of(*multiply);
  if (const auto* combine = std::get_if<command::Combine>(&command))
    return {{combine->operands.result.extent()}, {combine->operands.partials}};
  if (const auto* triangle = std::get_if<command::Triangle>(&command)) {
    Footprint footprint = footprint_of(triangle->operands);
    if (triangle->solves) footprint.written[1] = triangle->operands.right.extent();
    return footprint;
  }
  if (const auto* gather = std::get_if<command::Gather>(&command))
    return {{gather->to}, {gather->from.extent(), gather->scanned}};
  if (const auto* copy = std::get_if<command::Copy>(&command))
    return {{copy->to.extent()}, {copy->from.extent()}};
  if (const auto* panel = std::get_if<command::Panel>(&command))
    return {{panel->columns.extent(), panel->notes.extent()}};
  if (const auto* swap = std::get_if<command::SwapRows>(&command))
    return {{swap->columns.extent()}, {swap->notes.extent()}};
  return {};
}

}  // namespace offblas
