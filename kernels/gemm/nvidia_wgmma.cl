// Code that the bf16x3 and int8 multiply kernels share for wgmma, Hopper's asynchronous matrix
// instruction for groups of four warps.

// A prefix that turns a PTX instruction into a comment. NVIDIA's OpenCL driver compiles for sm_90,
// which lacks wgmma. offload/worker/device.cpp takes the compiled PTX, removes these prefixes,
// changes the target to sm_90a, and loads the result.
#define FOR_SM_90A "//sm_90a "

// Builds the descriptor by which wgmma finds an operand in local memory. The operand begins at
// `first`, and consists of core matrices of 8 lines by 16 bytes. `along` is the distance to the
// next core matrix along the depth, and `across` to the one with the next 8 lines, both in units of
// 16 bytes.
INLINE ulong wgmma_descriptor(local const uint4* first, int along, int across) {
  return (SHARED_ADDRESS(first) >> 4 & 0x3fff) | (ulong)along << 16 | (ulong)across << 32;
}
