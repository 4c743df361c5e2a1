// Micro-panels are stored in the order in which lanes hold them, so every load is 16 contiguous
// bytes a lane.
INLINE long left_position(uint row, uint k) {
  return (long)(k / 8) * (PANEL_M * 8) + row / 16 * 128 + k / 4 % 2 * 64 +
         (row / 2 % 8 * 4 + k % 4) * 2 + row % 2;
}
INLINE long right_position(uint col, uint k) {
  return (long)(k / 8) * (PANEL_N * 8) + col / 8 * 64 + (col % 8 * 4 + k % 4) * 2 + k / 4 % 2;
}
