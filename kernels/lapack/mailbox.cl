// How the work-groups of a cooperative kernel talk to each other. It needs all groups to run at
// once and to see each other's stores, which OpenCL does not promise.

#ifdef COOP_ITEMS

#define COOP_KERNEL kernel __attribute__((reqd_work_group_size(COOP_ITEMS, 1, 1))) void

// A message is up to four 32-bit words. Each is stored together with a tag that says which column
// it is about, so a reader needs no fence.
typedef volatile global ulong* Mailbox;

#if STORED_BITS == 64
#define WORDS_OF(value) as_uint4(value)
#define VALUE_OF(words) as_double2(words)
#else
#define WORDS_OF(value) (uint4)(as_uint2(value), 0, 0)
#define VALUE_OF(words) as_float2((words).xy)
#endif

// No group is more than a column ahead of another, so two boxes serve in turn.
#define PEAK_BOX(col, group) (mail + 4 * ((col) % 2 * MAX_GROUPS + (group)))
#define ROW_BOX(col, group, i) \
  (mail + 4 * (2 * MAX_GROUPS + ((col) % 2 * MAX_GROUPS + (group)) * COOP_LEAF + (i)))
#define UPPER_BOX(k, col) (mail + 4 * (2 * MAX_GROUPS * (1 + COOP_LEAF) + (k)*WIDEST_PANEL + (col)))

INLINE void send_words(Mailbox box, uint4 words, const int count, uint tag) {
  UNROLL for (int i = 0; i < count; ++i, words = words.yzwx) box[i] = upsample(tag, words.x);
}

INLINE ulong4 peek(Mailbox box, const int count, uint tag) {
  const ulong blank = upsample(tag, 0U);
  return (ulong4)(box[0], count > 1 ? box[1] : blank, count > 2 ? box[2] : blank,
                  count > 3 ? box[3] : blank);
}

INLINE bool has_arrived(ulong4 tagged, uint tag) {
  const ulong4 changed = tagged ^ upsample(tag, 0U);
  return (changed.x | changed.y | changed.z | changed.w) <= UINT_MAX;
}

INLINE uint4 receive_words(Mailbox box, const int count, uint tag) {
  ulong4 tagged;
  do {
    tagged = peek(box, count, tag);
  } while (!has_arrived(tagged, tag));
  return convert_uint4(tagged);
}

INLINE void send(Mailbox box, real2 value, uint tag) {
  send_words(box, WORDS_OF(value), AUX_INTS, tag);
}

INLINE real2 receive(Mailbox box, uint tag) { return VALUE_OF(receive_words(box, AUX_INTS, tag)); }

// With both loads in flight at once.
INLINE void receive_two(Mailbox one, Mailbox other, uint tag, real2* first, real2* second) {
  ulong4 some, others;
  do {
    some = peek(one, AUX_INTS, tag);
    others = peek(other, AUX_INTS, tag);
  } while (!has_arrived(some, tag) || !has_arrived(others, tag));
  *first = VALUE_OF(convert_uint4(some));
  *second = VALUE_OF(convert_uint4(others));
}

#endif
