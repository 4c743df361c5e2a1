// The kernels of trmm and trsm for one small block, of at most GRANULE rows, on the diagonal of a
// triangular matrix. `triangle` multiplies by the block, and `solve` solves with it by
// substitution. Elements beyond the diagonal never enter a result, so not even 0 * Inf can arise
// there.
//
// STAGE work-items serve each column of the result. The rows are dealt out to them in turn, and
// each keeps the running sums of its own rows in registers. The kernels advance in stages of STAGE
// rows: a stage finishes one row for each work-item, and then adds those rows' terms to all later
// rows. The columns of one work-group share the part of the triangle that is in local memory.

// The number of rows that are finished together, which is also the number of work-items that serve
// one column of the result. It must match kStage in offload/protocol/commands/triangle.hpp.
#define STAGE 8
#define MAX_GROUP_COLUMNS 32
#define ROWS_PER_ITEM ((GRANULE + STAGE - 1) / STAGE)

// The local memory of a work-group of the triangle kernels, for one stage of STAGE rows.
typedef struct {
  // The triangle's elements below the current diagonal block, indexed by column, by the work-item
  // that owns the row, and by which of its rows that is. The padding avoids bank conflicts.
  real later[STAGE][STAGE][ROWS_PER_ITEM + 2 / PARTS][PARTS];
  // The current STAGE x STAGE block on the diagonal and the next one, indexed by column and row.
  real corners[2][STAGE][STAGE][PARTS];
  // Both are indexed by row of the stage and column of the result. `sums` are the right-hand sides
  // of the stage's solve. `known` are its solutions or, in a multiply, the right operand's values.
  real sums[STAGE][MAX_GROUP_COLUMNS][PARTS], known[STAGE][MAX_GROUP_COLUMNS][PARTS];
} Shared;

// Returns the address of depth index 0 of a row of the packed left operand. read_left can add the
// offset of any depth index to it, because in every packed order an element's position is the sum
// of one offset for its row and one for its depth index.
INLINE global const cell* left_row(global const cell* packed, long micro_panel_stride, uint row) {
  return packed + row * PARTS / TILE_M * micro_panel_stride +
         left_position(row * PARTS % TILE_M, 0);
}

// Reads the element at depth index `k` of the packed row whose address left_row has returned.
INLINE real2 read_left(global const cell* row, int k) {
  row += left_position(0, k * PARTS);
  return (real2)(read_packed(row), PARTS == 2 ? read_packed(row + left_position(1, 0)) : 0);
}

// Reads the element at depth index `k` of a column of the packed right operand.
INLINE real2 read_right(global const cell* col, int k) {
  col += right_position(0, k * PARTS);
  return (real2)(read_packed(col), PARTS == 2 ? read_packed(col + right_position(0, 1)) : 0);
}

// The row that is processed in position `step`. An upper triangle is processed from its last row to
// its first, which makes it look like a lower one. Positions past the end give the final row again.
#define ROW_AT(step) (lower ? min(step, rows - 1) : max(rows - 1 - (step), 0))

// The arguments of both triangle kernels. `left` is the packed triangular block, and `right` is the
// packed other operand. TRIANGLE_VALUES passes the same arguments on to a function.
#define TRIANGLE_ARGUMENTS                                                                   \
  global const cell *left, long left_offset, long left_stride, global cell *right,           \
      long right_offset, long right_stride, int padded_depth, global stored *result,         \
      long result_offset, long row_stride, long col_stride, int rows, int cols, real2 alpha, \
      real2 beta, int lower
#define TRIANGLE_VALUES                                                                    \
  left, left_offset, left_stride, right, right_offset, right_stride, padded_depth, result, \
      result_offset, row_stride, col_stride, rows, cols, alpha, beta, lower

// Copies the STAGE x STAGE diagonal block that begins at position `first` into local memory. The
// copy is shared among `readers` work-items, of which the caller is number `reader`.
INLINE void load_diagonal_block(global const cell* left, long left_stride, int rows, int lower,
                                int first, int reader, int readers, local Shared* shared) {
  ROLLED for (int i = reader; i < STAGE * STAGE; i += readers) {
    const int k = i / STAGE, row = i % STAGE;
    put_local(shared->corners[first / STAGE % 2][k][row],
              read_left(left_row(left, left_stride, ROW_AT(first + row)), ROW_AT(first + k)));
  }
}

// Copies the triangle's STAGE columns from position `first` into local memory, for the rows below
// their diagonal block. The caller is number `reader` of the `readers` work-items that share the
// copy.
INLINE void load_rows_below(global const cell* left, long left_stride, int rows, int lower,
                            int first, int reader, int readers, local Shared* shared) {
  ROLLED for (int i = reader; i < rows - first - STAGE; i += readers) {
    global const cell* row = left_row(left, left_stride, ROW_AT(first + STAGE + i));
    real2 values[STAGE];
    UNROLL for (int k = 0; k < STAGE; ++k) values[k] = read_left(row, ROW_AT(first + k));
    UNROLL for (int k = 0; k < STAGE; ++k)
        put_local(shared->later[k][i % STAGE][i / STAGE], values[k]);
  }
}

// Solves with one STAGE x STAGE diagonal block by forward substitution, for column `col` of the
// work-group. Reads the right-hand side from shared->sums, and writes the solution to
// shared->known.
INLINE void solve_diagonal_block(local const real (*corner)[STAGE][PARTS], int col,
                                 local Shared* shared) {
  real2 values[STAGE];
  UNROLL for (int i = 0; i < STAGE; ++i) values[i] = get_local(shared->sums[i][col]);
  // The loop is unrolled only for real numbers, since eight copies of a complex division take too
  // long to compile. Each pass rotates `values` by one, so that register indices stay constant.
#if PARTS == 1
  UNROLL
#else
  ROLLED
#endif
  for (int k = 0; k < STAGE; ++k) {
    real2 factors[STAGE], solved = values[0];
    UNROLL for (int i = 0; i < STAGE; ++i) factors[i] = get_local(corner[k][(k + i) % STAGE]);
    if (factors[0].x != 1 || factors[0].y != 0) solved = divided(solved, factors[0]);
    UNROLL for (int i = 1; i < STAGE; ++i) values[i - 1] =
        k + i < STAGE ? plus_product(values[i], factors[i], -solved) : values[i];
    values[STAGE - 1] = solved;
  }
  UNROLL for (int i = 0; i < STAGE; ++i) put_local(shared->known[i][col], values[i]);
}

// The body of both triangle kernels: a triangular solve if `solves`, else a triangular multiply.
INLINE void apply_triangle(TRIANGLE_ARGUMENTS, const bool solves, local Shared* shared) {
  const int own_col = (int)get_local_id(0), item = (int)get_local_id(1);
  const int group_cols = (int)get_local_size(0), readers = STAGE / 2 * group_cols;
  const int col = min((int)get_global_id(0), cols - 1);
  // Work-items beyond the result's last column get no rows to write, but must reach every barrier.
  const int own_rows = col == (int)get_global_id(0) ? rows : 0;
  const bool reads_result = beta.x != 0 || beta.y != 0;
  left += left_offset;
  right += right_offset;
  result += (result_offset + col * col_stride) * PARTS;
  global const cell* column = right + col / TILE_N * right_stride + right_position(col % TILE_N, 0);
  real2 sums[ROWS_PER_ITEM];
  UNROLL for (int i = 0; i < ROWS_PER_ITEM; ++i) {
    const int step = item + i * STAGE;
    sums[i] = solves && reads_result && step < own_rows
                  ? read_element(result + ROW_AT(step) * row_stride * PARTS, 0)
                  : (real2)(0);
  }
  load_diagonal_block(left, left_stride, rows, lower, 0, item * group_cols + own_col,
                      STAGE * group_cols, shared);
  UNROLL for (int i = 0; solves && i < ROWS_PER_ITEM; ++i) sums[i] = scaled(beta, sums[i]);

  ROLLED for (int first = 0; first < rows; first += STAGE) {
    const int own = first + item;
    local const real(*corner)[STAGE][PARTS] = shared->corners[first / STAGE % 2];
    if (solves) put_local(shared->sums[item][own_col], sums[0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!solves) put_local(shared->known[item][own_col], read_right(column, ROW_AT(own)));
    // While work-item 0 of each column solves, the upper half of the work-items, which lie in other
    // warps, load the rows below this diagonal block, and the next diagonal block.
    if (item >= STAGE / 2) {
      const int reader = (item - STAGE / 2) * group_cols + own_col;
      load_rows_below(left, left_stride, rows, lower, first, reader, readers, shared);
      load_diagonal_block(left, left_stride, rows, lower, first + STAGE, readers - 1 - reader,
                          readers, shared);
    }
    // Do not turn the next `if` into an `else` of the one above: PoCL 5.0's compiler crashes on
    // that, although all work-items reach each barrier.
    if (solves && item == 0) solve_diagonal_block(corner, own_col, shared);
    barrier(CLK_LOCAL_MEM_FENCE);

    real2 value = solves ? get_local(shared->known[item][own_col]) : sums[0];
    // Registers cannot be indexed by a loop variable, so shift the sums down by one, which brings
    // this work-item's next row to sums[0].
    UNROLL for (int i = 1; i < ROWS_PER_ITEM; ++i) sums[i - 1] = sums[i];
    ROLLED for (int k = 0; k < STAGE; ++k) {
      const real2 known = get_local(shared->known[k][own_col]);
      if (!solves && k < item) value = plus_product(value, get_local(corner[k][item]), known);
      if (!solves && k == item) value += scaled(get_local(corner[k][k]), known);
      UNROLL for (int i = 0; i + 1 < ROWS_PER_ITEM; ++i) {
        // The sums of rows past the end are never stored, so their loads can be skipped. Deciding
        // that for two rows at a time lets the compiler use vector loads.
        const bool is_needed = own + (i / 2 * 2 + 1) * STAGE < rows;
        sums[i] =
            plus_product(sums[i], is_needed ? get_local(shared->later[k][item][i]) : (real2)(0),
                         solves ? -known : known);
      }
    }
    if (own < own_rows) {
      global stored* at = result + ROW_AT(own) * row_stride * PARTS;
      if (solves) {
        write_right(right, right_stride, col, ROW_AT(own), value);
      } else {
        value = scaled(alpha, value);
        if (reads_result) value += scaled(beta, read_element(at, 0));
      }
      at[0] = (stored)value.x;
      if (PARTS == 2) at[1] = (stored)value.y;
    }
  }
  // Later products read the packed solution up to its padded depth, so fill the padding with zeros.
  ROLLED for (int k = rows + item; solves && own_rows > 0 && k < padded_depth; k += STAGE) {
    write_right(right, right_stride, col, k, (real2)(0));
  }
}

// Computes result = alpha * T * right + beta * result, where T is the triangular block in `left`.
SUBGROUPS_OF_16 kernel void triangle(TRIANGLE_ARGUMENTS) {
  local Shared shared __attribute__((aligned(16)));
  apply_triangle(TRIANGLE_VALUES, false, &shared);
}

// Computes result = inverse(T) * beta * result, where T is the triangular block in `left`. The
// solution is also packed into `right`, ready to be the operand of later products.
SUBGROUPS_OF_16 kernel void solve(TRIANGLE_ARGUMENTS) {
  local Shared shared __attribute__((aligned(16)));
  apply_triangle(TRIANGLE_VALUES, true, &shared);
}
