// Message passing between the work-groups of a cooperative kernel, through a buffer in global
// memory called the mailbox. It works only if all work-groups run at the same time and see each
// other's stores. OpenCL does not promise that, so COOP_ITEMS is defined only for some devices.

#ifdef COOP_ITEMS

// Declares a cooperative kernel, whose work-groups have COOP_ITEMS work-items.
#define COOP_KERNEL kernel __attribute__((reqd_work_group_size(COOP_ITEMS, 1, 1))) void

// A pointer to a box, which holds one message of up to four 32-bit words. Each word is stored in
// one ulong together with a tag, a number that identifies the matrix column that the message is
// about. A reader that sees the expected tag therefore has the word too, and needs no memory fence.
typedef volatile global ulong* Mailbox;

// WORDS_OF and VALUE_OF convert between a matrix element and the 32-bit words of a message.
#if STORED_BITS == 64
#define WORDS_OF(value) as_uint4(value)
#define VALUE_OF(words) as_double2(words)
#else
#define WORDS_OF(value) (uint4)(as_uint2(value), 0, 0)
#define VALUE_OF(words) as_float2((words).xy)
#endif

// The boxes within the mailbox buffer `mail`. For column `col`, each work-group has a PEAK_BOX for
// its largest element, and COOP_LEAF ROW_BOXes for a row's elements or for partial sums. No
// work-group is ever more than one column ahead of another, so even and odd columns alternate
// between two sets.
#define PEAK_BOX(col, group) (mail + 4 * ((col) % 2 * MAX_GROUPS + (group)))
#define ROW_BOX(col, group, i) \
  (mail + 4 * (2 * MAX_GROUPS + ((col) % 2 * MAX_GROUPS + (group)) * COOP_LEAF + (i)))
// The box in which the cooperative LU passes column `col` of the current leaf's pivot row number
// `k`.
#define UPPER_BOX(k, col) (mail + 4 * (2 * MAX_GROUPS * (1 + COOP_LEAF) + (k)*WIDEST_PANEL + (col)))

// Writes the first `count` of `words` to a box, each with `tag` in its upper 32 bits.
INLINE void send_words(Mailbox box, uint4 words, const int count, uint tag) {
  UNROLL for (int i = 0; i < count; ++i, words = words.yzwx) box[i] = upsample(tag, words.x);
}

// Reads the first `count` tagged words of a box without waiting. The unused components are given
// the expected tag, so that has_arrived can test all four.
INLINE ulong4 peek(Mailbox box, const int count, uint tag) {
  const ulong blank = upsample(tag, 0U);
  return (ulong4)(box[0], count > 1 ? box[1] : blank, count > 2 ? box[2] : blank,
                  count > 3 ? box[3] : blank);
}

// Whether all four words that were read from a box carry the expected tag in their upper 32 bits.
INLINE bool has_arrived(ulong4 tagged, uint tag) {
  const ulong4 changed = tagged ^ upsample(tag, 0U);
  return (changed.x | changed.y | changed.z | changed.w) <= UINT_MAX;
}

// Spins until a box holds a message of `count` words with this tag, and returns the words.
INLINE uint4 receive_words(Mailbox box, const int count, uint tag) {
  ulong4 tagged;
  do {
    tagged = peek(box, count, tag);
  } while (!has_arrived(tagged, tag));
  return convert_uint4(tagged);
}

// send and receive pass one real or complex matrix element through a box.
INLINE void send(Mailbox box, real2 value, uint tag) {
  send_words(box, WORDS_OF(value), ELEMENT_WORDS, tag);
}

INLINE real2 receive(Mailbox box, uint tag) {
  return VALUE_OF(receive_words(box, ELEMENT_WORDS, tag));
}

// Waits for one matrix element in each of two boxes. Polling both in one loop keeps the two loads
// in flight at the same time.
INLINE void receive_two(Mailbox one, Mailbox other, uint tag, real2* first, real2* second) {
  ulong4 some, others;
  do {
    some = peek(one, ELEMENT_WORDS, tag);
    others = peek(other, ELEMENT_WORDS, tag);
  } while (!has_arrived(some, tag) || !has_arrived(others, tag));
  *first = VALUE_OF(convert_uint4(some));
  *second = VALUE_OF(convert_uint4(others));
}

#endif
