#include "heuristics/resident_task.hpp"

#include "kernels/resident/thin_layout.hpp"

namespace offblas {
namespace {

// Plans a thin call: a problem whose resident operand meets only a few vectors. The result is cut
// into tiles along its long side only where one would not fit in the ring buffer.
std::optional<DevicePlan> plan_thin(const Problem& problem, Operand resident,
                                    const DeviceState& device, int copy_threads) {
  const bool is_left = resident == Operand::left;
  const Problem oriented = is_left ? problem : problem.transposed();
  if (oriented.n() > kMostVectorsOfThinCall || problem.terms() != 1 ||
      !problem.c.shape.is_general() || !oriented.b.shape.is_general())
    return std::nullopt;
  const Precision precision = problem.precision();
  const Index bytes = element_bytes(precision);
  const Index tile_rows = std::min(oriented.m(), device.profile.pipeline.ring_bytes / 4 / bytes);
  if (tile_rows < oriented.m() && !oriented.a.shape.is_general()) return std::nullopt;

  TilePlan tiles{.kernel = device.kernel(precision),
                 .block_m = problem.m(),
                 .block_n = problem.n(),
                 .block_k = problem.k(),
                 .subblock_m = is_left ? tile_rows : problem.m(),
                 .subblock_n = is_left ? problem.n() : tile_rows,
                 .strip_length = std::max(tile_rows, oriented.n()),
                 .thin_with = resident};
  const auto pool = [&](Pool which) -> Index& { return tiles.pool_bytes[index_of(which)]; };
  pool(Pool::result) = std::min<Index>(2, ceil_div(oriented.m(), tile_rows)) *
                       round_up(tile_rows * oriented.n() * bytes, kAlignment);
  if (problem.operation != Operation::triangular_solve) {
    pool(Pool::staging) = round_up(oriented.b.bytes(), kAlignment);
    if (!oriented.b.lies_by_columns()) pool(Pool::right) = pool(Pool::staging);
    // The last tile and the last group of vectors are smaller, but may be cut into more parts.
    for (const Index rows : {tile_rows, (oriented.m() - 1) % tile_rows + 1}) {
      for (const Index vectors :
           {std::min(oriented.n(), kMostThinVectors), (oriented.n() - 1) % kMostThinVectors + 1}) {
        const Index sums =
            thin_partial_sums(thin_layout_of(oriented.a.row_range({0, rows}), vectors),
                              oriented.a.shape.is_mirrored());
        pool(Pool::partials) = std::max(pool(Pool::partials), round_up(sums * bytes, kAlignment));
      }
    }
  }
  return DevicePlan{.kernel = tiles.kernel,
                    .device_bytes = total_of(tiles.pool_bytes),
                    .time = thin_time(oriented, device.profile, device.info, copy_threads),
                    .tiles = {tiles}};
}

// Plans getrs or potrs as two thin solves of a column-major copy of the right-hand sides.
std::optional<DevicePlan> plan_substitutions(const Substitutions& steps, const DeviceState& device,
                                             int copy_threads) {
  const MatrixView vectors =
      col_major(steps.b.precision, nullptr, steps.b.rows, steps.b.cols, steps.b.rows);
  auto plan =
      plan_thin(solve_with(steps.triangles[0], vectors), Operand::left, device, copy_threads);
  if (!plan) return plan;
  DeviceTime& time = plan->time;
  for (double* figure :
       {&time.bytes_up, &time.bytes_down, &time.copying, &time.computing, &time.total})
    *figure *= 2;
  return plan;
}

}  // namespace

OperandViews reusable_operands(const Task& task, Index least_bytes) {
  OperandViews views;
  if (const Problem* problem = task.divisible(); problem != nullptr && problem->count == 1) {
    views[0] = problem->a;
    if (!problem->is_in_place() && !problem->b.is_same_memory(problem->a)) views[1] = problem->b;
  } else if (const auto substitutions = task.substitutions()) {
    views[0] = substitutions->factors;
  }
  for (std::optional<MatrixView>& view : views) {
    // Vectors are what changes from call to call. The kernels count rows and columns in an `int`.
    if (view && (std::min(view->rows, view->cols) < 2 ||
                 std::max(view->rows, view->cols) > Index{1} << 28 || view->bytes() < least_bytes))
      view.reset();
  }
  return views;
}

MatrixView stored_lines(const MatrixView& view) {
  MatrixView lines = view.by_columns();
  lines.conjugated = false;
  if (lines.shape.is_mirrored()) lines.shape.structure = Structure::triangular;
  return lines;
}

Index resident_leading_dimension(const MatrixView& lines) {
  // Aligning short columns would waste more memory than it saves time.
  constexpr Index kCacheLineBytes = 128, kLeastAlignedLines = 16;
  const Index unit = kCacheLineBytes / element_bytes(lines.precision);
  return lines.rows < kLeastAlignedLines * unit ? lines.rows : round_up(lines.rows, unit);
}

Index resident_copy_bytes(const MatrixView& lines) {
  return resident_leading_dimension(lines) * lines.cols * element_bytes(lines.precision);
}

Index resident_staging_bytes(const DeviceLimits& limits) {
  return round_up(std::min(Index{64} << 20, limits.total / 16), 4 * kAlignment);
}

std::optional<DevicePlan> plan_resident(const Task& call, const OperandViews& resident,
                                        Index copy_bytes, const DeviceState& device,
                                        int copy_threads) {
  const DeviceLimits& limits = device.limits;
  ResidentSize size{.device_bytes = copy_bytes};
  for (const std::optional<MatrixView>& view : resident) {
    if (view && resident_copy_bytes(stored_lines(*view)) > limits.largest_allocation)
      return std::nullopt;
    size.stored_bytes += view ? view->stored_bytes() : 0;
  }
  if (copy_bytes + resident_staging_bytes(limits) > limits.total) return std::nullopt;

  std::optional<DevicePlan> best;
  const auto consider = [&](std::optional<DevicePlan> plan) {
    const DeviceLimits left{limits.total - copy_bytes, limits.largest_allocation};
    if (plan && left.allow(plan->tiles.front().pool_bytes) &&
        (!best || plan->time.total < best->time.total))
      best = std::move(plan);
  };
  if (const Problem* problem = call.divisible()) {
    if (resident[0]) consider(plan_thin(*problem, Operand::left, device, copy_threads));
    if (resident[1]) consider(plan_thin(*problem, Operand::right, device, copy_threads));
    // Packing cannot pay for a single group of vectors, and planning it would delay a short call.
    if (!best || std::min(problem->m(), problem->n()) > kMostThinVectors)
      consider(plan_streamed({problem, 1}, device, copy_threads, size));
  } else {
    consider(plan_substitutions(call.substitutions().value(), device, copy_threads));
  }
  if (best)
    best->device_bytes = copy_bytes + std::max(best->device_bytes, resident_staging_bytes(limits));
  return best;
}

}  // namespace offblas
