// A micro-panel is stored one depth index after another.
INLINE long left_position(uint row, uint k) { return (long)k * PANEL_M + row; }
INLINE long right_position(uint col, uint k) { return (long)k * PANEL_N + col; }
