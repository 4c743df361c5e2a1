// The order of the reals in a micro-panel (a packed strip of an operand, one tile wide) for
// NVIDIA's fp64 matrix units. left_position and right_position give the offset of depth index `k`
// of a row of the left operand, or of a column of the right one. The reals lie in the order in
// which a warp's lanes hold them for mma.sync, so that each lane loads 16 contiguous bytes at a
// time.
INLINE long left_position(uint row, uint k) {
  return (long)(k / 8) * (PANEL_M * 8) + row / 16 * 128 + k / 4 % 2 * 64 +
         (row / 2 % 8 * 4 + k % 4) * 2 + row % 2;
}
INLINE long right_position(uint col, uint k) {
  return (long)(k / 8) * (PANEL_N * 8) + col / 8 * 64 + (col % 8 * 4 + k % 4) * 2 + k / 4 % 2;
}
