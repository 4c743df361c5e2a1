#include "offload/client/workspace.hpp"

#include <stdexcept>

namespace offblas {

Region Workspace::allocate(Pool pool, Index bytes) {
  const Index size = round_up(bytes, kAlignment);
  const Index capacity = plan_.pool_bytes[index_of(pool)];
  if (size > capacity) throw std::logic_error("a tile is larger than its plan allows");
  Index& used = used_[index_of(pool)];
  if (used + size > capacity) used = 0;
  used += size;
  return {pool, used - size, size};
}

PackedView Workspace::allocate_packed(Factor factor, Precision precision, Index rows, Index depth) {
  const PackedLayout layout{plan_.kernel, precision, factor};
  const Region region =
      allocate(factor == Factor::left ? Pool::left : Pool::right, layout.bytes(rows, depth));
  return {layout, region.pool, region.offset, layout.panel_bytes(depth), rows, depth};
}

DeviceView Workspace::upload(const MatrixView& from) {
  const Region region = allocate(Pool::staging, from.bytes());
  steps_.upload(from, region);
  return dense_like(from, region);
}

DeviceView dense_like(const MatrixView& host, const Region& region) {
  const MatrixView lines = host.by_columns();
  const DeviceView view{region.pool,
                        host.precision,
                        host.conjugated,
                        region.offset / element_bytes(host.precision),
                        lines.rows,
                        lines.cols,
                        1,
                        lines.rows};
  return host.lies_by_columns() ? view : view.transposed();
}

}  // namespace offblas
