// What the int8 products on NVIDIA's matrix units share. They make the transpose of a tile: an
// instruction's rows are our columns. Its columns stand for our rows in such an order that a lane
// has 16 neighbours among each 64.

#define RUN_K 16
#define WARPS (GROUP_ITEMS / 32)
#define LANE ((int)get_local_id(0) % 32)
#define WARP ((int)get_local_id(0) / 32)
#define SHARED(pointer) ((uint)(size_t)(pointer))

// As nvidia_stage_ring.cl wants them.
#define CELLS 1
typedef char cell;

INLINE int slot_of_row(int row) {
  return row / 64 * 64 + row % 16 / 2 * 8 + row / 16 % 4 * 2 + row % 2;
}

// Writes a warp's 64 rows of 16 columns, which lie in 32 sums of each lane.
#define STORE_SUMS(sums, row, col)                                                                 \
  UNROLL for (int upper = 0; upper < 2; ++upper) {                                                 \
    uint words[4];                                                                                 \
    UNROLL for (int word = 0; word < 4; ++word) {                                                  \
      const int* four = (sums) + 8 * word + 2 * upper;                                             \
      words[word] = FINISHED((int4)(four[0], four[1], four[4], four[5]));                          \
    }                                                                                              \
    *(global uint4*)(tile + (long)((col) + LANE / 4 + 8 * upper) * rows + (row) + LANE % 4 * 16) = \
        (uint4)(words[0], words[1], words[2], words[3]);                                           \
  }
