// What every program begins with.

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
#define ROLLED \
  _Pragma("unroll 1")  // Compiling takes as long as the code is, and a call waits for it.
#define INLINE static inline __attribute__((always_inline))

// For a kernel with many values in registers. Intel's compiler would take sub-groups of 32, and
// spill.
#ifdef cl_intel_required_subgroup_size
#define NARROW __attribute__((intel_reqd_sub_group_size(16)))
#else
#define NARROW
#endif
