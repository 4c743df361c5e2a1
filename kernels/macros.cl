// What every program begins with.

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
#define ROLLED \
  _Pragma("unroll 1")  // Compiling takes as long as the code is, and a call waits for it.
#define INLINE static inline __attribute__((always_inline))
