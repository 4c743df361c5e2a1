// Code that both int8 multiply kernels for NVIDIA's matrix units share. They compute the transpose
// of a tile: the rows of a matrix instruction are columns of the result, and its columns are rows.

#define RUN_K 16
#define WARPS (GROUP_ITEMS / 32)
#define LANE ((int)get_local_id(0) % 32)
#define WARP ((int)get_local_id(0) / 32)
// Converts a pointer to local memory into the 32-bit shared-memory address that PTX instructions
// take.
#define SHARED_ADDRESS(pointer) ((uint)(size_t)(pointer))

// gemm/nvidia_stage_ring.cl sizes its buffers by CELLS and `cell`. Here each operand value is one
// byte.
#define CELLS 1
typedef char cell;

// Returns the position of a row of the left operand within a packed tile. Each 64 rows are permuted
// so that a lane's sums belong to 16 consecutive rows, which it can write with one 16-byte store.
INLINE int slot_of_row(int row) {
  return row / 64 * 64 + row % 16 / 2 * 8 + row / 16 % 4 * 2 + row % 2;
}

// Writes a warp's block of 64 rows by 16 columns, which begins at (row, col) of the tile. Each lane
// holds 32 of the block's int32 sums in `sums`, and reduces each to one byte.
#define STORE_SUMS(sums, row, col)                                                                 \
  UNROLL for (int upper = 0; upper < 2; ++upper) {                                                 \
    uint words[4];                                                                                 \
    UNROLL for (int word = 0; word < 4; ++word) {                                                  \
      const int* four = (sums) + 8 * word + 2 * upper;                                             \
      words[word] = RESULT_BYTES((int4)(four[0], four[1], four[4], four[5]));                      \
    }                                                                                              \
    *(global uint4*)(tile + (long)((col) + LANE / 4 + 8 * upper) * rows + (row) + LANE % 4 * 16) = \
        (uint4)(words[0], words[1], words[2], words[3]);                                           \
  }
