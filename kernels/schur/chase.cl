// One sweep of the multishift QR iteration on an upper Hessenberg matrix H, with small bulges, as
// in Braman, Byers and Mathias, "The multishift QR algorithm, part I" (2002).
//
// Each pair of shifts makes a bulge at the top of the active block, and Householder reflectors of
// order 3 push that bulge down the diagonal until it leaves at the bottom. CHAIN_BULGES bulges
// travel together as a chain, three rows apart, and several chains follow each other.
//
// A sweep proceeds in rounds. In each, `chase_bulges` moves every chain by CHAIN_STEPS rows within
// a window, which is a diagonal block of H that one work-group keeps in local memory. Then
// `reflect_rows` and `reflect_columns` apply that round's reflectors to the rest of the matrix.

#define WINDOW (3 * CHAIN_BULGES + CHAIN_STEPS + 1)
#define ROUND_REFLECTORS (CHAIN_STEPS * CHAIN_BULGES)

// H has the order `cols`, and is the bottom of a matrix with `rows` rows. The rows above H collect
// the reflectors as Schur vectors. The active block reaches from `first` to just before `last`. The
// window of the leading chain begins at row `leading_origin` of H, which may lie outside H.
#define SWEEP_ARGUMENTS                                                                          \
  global stored *a, long offset, long ld, int rows, int cols, long reflectors_offset, int first, \
      int last, int leading_origin

#define CHAIN ((int)get_group_id(1))
#define ORIGIN (leading_origin - CHAIN * WINDOW)
#define H(row, col) AT(rows - cols + (row), (long)(col))
// This chain's reflectors, by step and then by bulge from the last bulge to the leading one.
#define CHAINS_REFLECTORS (a + (reflectors_offset + CHAIN * 3 * ROUND_REFLECTORS) * PARTS)

// A Householder reflector I - tau * v * adjoint(v), whose vector v is (1, second, third).
typedef struct {
  real2 second, third, tau;
} SmallReflector;

INLINE SmallReflector load_reflector(local const real* values) {
  return (SmallReflector){get_local(values), get_local(values + PARTS),
                          get_local(values + 2 * PARTS)};
}

// Multiplies the three elements `x` of a row by the reflector from the right. Applied to the
// conjugate of a column, that multiplies the column by the reflector's adjoint from the left.
INLINE void reflect_three(SmallReflector reflector, real2* x) {
  const real2 weight =
      -scaled(reflector.tau,
              plus_product(plus_product(x[0], x[2], reflector.third), x[1], reflector.second));
  x[0] += weight;
  x[1] = plus_product(x[1], weight, conjugated(reflector.second));
  x[2] = plus_product(x[2], weight, conjugated(reflector.third));
}

// The address of an element of the window. An odd leading dimension spreads a row over the banks.
#define IN_WINDOW(row, col) (window + ((row) + (col) * (WINDOW | 1)) * PARTS)

// Writes to `x` a multiple of the first column of (H - s1) * (H - s2), for the block of the window
// that begins at `top`. `shift` holds s1, s2 and a third value. In a real matrix the shifts may be
// a conjugate pair: s1 and s2 are then their real part, and the third value their imaginary part.
INLINE void begin_bulge(local const real* window, int top, global const stored* shift, real2* x) {
  const real2 s1 = read_element(shift, 0), s2 = read_element(shift + PARTS, 0);
  const real imaginary = shift[2 * PARTS];
  const real2 corner = get_local(IN_WINDOW(top, top)), below = get_local(IN_WINDOW(top + 1, top));
  const real scale = scale_for(abs1(corner - s2) + fabs(imaginary) + abs1(below));
  x[0] = plus_product(scaled(corner - s1, scale * (corner - s2)),
                      get_local(IN_WINDOW(top, top + 1)), scale * below);
  x[0].x += imaginary * (scale * imaginary);
  x[1] = scaled(scale * below, corner + get_local(IN_WINDOW(top + 1, top + 1)) - s1 - s2);
  x[2] = scaled(scale * below, get_local(IN_WINDOW(top + 2, top + 1)));
}

// Makes the reflector that clears x[1] and x[2], and leaves in x[0] what it makes of that element.
INLINE SmallReflector reflector_of_three(real2* x) {
  const real tail = abs1(x[1]) + abs1(x[2]);
  const int exponent = exponent_of(abs1(x[0]) + tail);
  const real scale = power_of_two(-exponent);
  const real2 second = scale * x[1], third = scale * x[2];
  const Reflector made =
      reflector_for(scale * x[0], real_dot(second, second) + real_dot(third, third), tail == 0);
  if (tail != 0) x[0] = (real2)(power_of_two(exponent) * made.beta, 0);
  return (SmallReflector){scaled(made.factor, second), scaled(made.factor, third), made.tau};
}

// Moves each chain by CHAIN_STEPS rows within its window. Elements outside the active block count
// as zeros, and a bulge that has not yet entered that block or has left it makes identities.
kernel void chase_bulges(SWEEP_ARGUMENTS, long shifts_offset, int bulges) {
  local real window[WINDOW * (WINDOW | 1) * PARTS], latest[CHAIN_BULGES * 3 * PARTS];
  global stored* reflectors = CHAINS_REFLECTORS;
  global const stored* shifts = a + shifts_offset * PARTS;
  a += offset * PARTS;
  const int items = (int)get_local_size(0);
  // The part of the window that lies in the active block.
  const int begin = first - ORIGIN, end = last - ORIGIN;
  for (int i = ITEM; i < WINDOW * WINDOW; i += items) {
    const int row = i % WINDOW, col = i / WINDOW;
    const bool is_active = min(row, col) >= begin && max(row, col) < end;
    put_local(IN_WINDOW(row, col),
              is_active ? read_element(H(ORIGIN + row, ORIGIN + col), 0) : (real2)(0));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  ROLLED for (int step = 0; step < CHAIN_STEPS; ++step) {
    // The bulge in place `slot` of the chain lies in column 3 * slot + step, below the diagonal.
    for (int slot = ITEM; slot < CHAIN_BULGES; slot += items) {
      const int col = 3 * slot + step, bulge = (CHAIN + 1) * CHAIN_BULGES - 1 - slot;
      real2 x[3] = {(real2)(0), (real2)(0), (real2)(0)};
      const bool is_inside = bulge < bulges && col >= begin && col + 2 < end;
      if (bulge < bulges && col + 1 == begin)
        begin_bulge(window, begin, shifts + 3 * bulge * PARTS, x);
      UNROLL for (int i = 0; i < 3; ++i) {
        if (is_inside) x[i] = get_local(IN_WINDOW(col + 1 + i, col));
      }
      const SmallReflector made = reflector_of_three(x);
      const real2 values[3] = {made.second, made.third, made.tau};
      UNROLL for (int i = 0; i < 3; ++i) {
        if (is_inside) put_local(IN_WINDOW(col + 1 + i, col), i == 0 ? x[0] : (real2)(0));
        put_local(latest + (3 * slot + i) * PARTS, values[i]);
        put(reflectors + (3 * (step * CHAIN_BULGES + slot) + i) * PARTS, values[i]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // Apply the reflectors from the left to the columns behind each bulge, and then from the right
    // to the rows down to the one in which the bulge reappears.
    UNROLL for (int is_right = 0; is_right < 2; ++is_right) {
      for (int i = ITEM; i < CHAIN_BULGES * WINDOW; i += items) {
        const int slot = i / WINDOW, line = i % WINDOW, top = 3 * slot + step + 1;
        if (is_right ? line > top + 3 : line < top) continue;
        real2 x[3];
        UNROLL for (int k = 0; k < 3; ++k) {
          x[k] = is_right ? get_local(IN_WINDOW(line, top + k))
                          : conjugated(get_local(IN_WINDOW(top + k, line)));
        }
        reflect_three(load_reflector(latest + 3 * slot * PARTS), x);
        UNROLL for (int k = 0; k < 3; ++k) {
          put_local(is_right ? IN_WINDOW(line, top + k) : IN_WINDOW(top + k, line),
                    is_right ? x[k] : conjugated(x[k]));
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

  for (int i = ITEM; i < WINDOW * WINDOW; i += items) {
    const int row = i % WINDOW, col = i / WINDOW;
    if (min(row, col) >= begin && max(row, col) < end)
      put(H(ORIGIN + row, ORIGIN + col), get_local(IN_WINDOW(row, col)));
  }
}

// A work-item loads this many elements of its row or column ahead, so that the loads overlap the
// arithmetic of as many steps.
#define LOOK_AHEAD 4
#define HELD (3 * CHAIN_BULGES)

// Applies one round's reflectors to a row or, with `conjugate` set, to a column. Position p of the
// window is `stride` * p elements behind `start`, and exists if it is at least `begin` and below
// `end`. The work-item holds the elements under the chain in registers, and slides along with it.
INLINE void reflect_line(global stored* a, long start, long stride, int begin, int end,
                         const int conjugate, local const real* reflectors) {
#define AT_POSITION(p) (a + (start + (p)*stride) * PARTS)
#define EXISTS(p) ((p) >= begin && (p) < min(end, WINDOW - 1))
#define LOAD(p) (EXISTS(p) ? read_element(AT_POSITION(p), conjugate) : (real2)(0))
#define STORE(p, value) \
  if (EXISTS(p)) put(AT_POSITION(p), conjugate ? conjugated(value) : (value))
  real2 x[HELD + LOOK_AHEAD];
  UNROLL for (int i = 0; i < HELD + LOOK_AHEAD; ++i) x[i] = LOAD(1 + i);
  ROLLED for (int step = 0; step < CHAIN_STEPS; step += LOOK_AHEAD) {
    real2 next[LOOK_AHEAD];
    UNROLL for (int i = 0; i < LOOK_AHEAD; ++i) next[i] = LOAD(1 + step + HELD + LOOK_AHEAD + i);
    UNROLL for (int i = 0; i < LOOK_AHEAD; ++i) {
      UNROLL for (int slot = 0; slot < CHAIN_BULGES; ++slot) {
        reflect_three(load_reflector(reflectors + 3 * ((step + i) * CHAIN_BULGES + slot) * PARTS),
                      x + i + 3 * slot);
      }
      STORE(1 + step + i, x[i]);
    }
    UNROLL for (int i = 0; i < HELD; ++i) x[i] = x[i + LOOK_AHEAD];
    UNROLL for (int i = 0; i < LOOK_AHEAD; ++i) x[HELD + i] = next[i];
  }
  UNROLL for (int i = 0; i < HELD; ++i) STORE(1 + CHAIN_STEPS + i, x[i]);
}

INLINE void fetch_reflectors(global const stored* from, local real* to) {
  for (int i = ITEM; i < 3 * ROUND_REFLECTORS * PARTS; i += (int)get_local_size(0)) to[i] = from[i];
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Applies the reflectors from the right to all rows above each window, one for each work-item.
kernel void reflect_rows(SWEEP_ARGUMENTS) {
  local real reflectors[3 * ROUND_REFLECTORS * PARTS];
  fetch_reflectors(CHAINS_REFLECTORS, reflectors);
  const int row = (int)get_global_id(0);
  if (row < rows - cols + clamp(ORIGIN, first, last))
    reflect_line(a, offset + row + ORIGIN * ld, ld, first - ORIGIN, last - ORIGIN, 0, reflectors);
}

// Applies the reflectors from the left to all columns behind each window, one for each work-item.
kernel void reflect_columns(SWEEP_ARGUMENTS) {
  local real reflectors[3 * ROUND_REFLECTORS * PARTS];
  fetch_reflectors(CHAINS_REFLECTORS, reflectors);
  const int col = cols - 1 - (int)get_global_id(0);
  if (col >= clamp(ORIGIN + WINDOW, first, last)) {
    reflect_line(a, offset + rows - cols + ORIGIN + col * ld, 1, first - ORIGIN, last - ORIGIN, 1,
                 reflectors);
  }
}
