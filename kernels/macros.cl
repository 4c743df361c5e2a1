// Macros that every OpenCL program of offblas begins with.

// PASTE joins two tokens after expanding them: PASTE(REAL, 2) becomes `float2` or `double2`.
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
// ROLLED forbids the compiler to unroll the loop that follows. Compile time grows with the size of
// the code, and a BLAS call may be waiting for the compilation.
#define ROLLED _Pragma("unroll 1")
#define INLINE static inline __attribute__((always_inline))

// SUBGROUPS_OF_16 is an attribute for kernels that keep many values in registers. Left to itself,
// Intel's compiler would choose sub-groups of 32 work-items, and spill registers to memory.
#ifdef cl_intel_required_subgroup_size
#define SUBGROUPS_OF_16 __attribute__((intel_reqd_sub_group_size(16)))
#else
#define SUBGROUPS_OF_16
#endif
