// The plain order of the reals in a micro-panel (a packed strip of an operand, one tile wide). All
// PANEL_M rows of the left operand, or PANEL_N columns of the right one, lie together for each
// depth index `k`. Both functions return an offset in reals from the start of the micro-panel.
INLINE long left_position(uint row, uint k) { return (long)k * PANEL_M + row; }
INLINE long right_position(uint col, uint k) { return (long)k * PANEL_N + col; }
