// What the multiplies by Hopper's wgmma share.

// The driver compiles for sm_90, which lacks these instructions. So they are comments in its PTX,
// until offload/worker/device.cpp retargets that.
#define FOR_SM_90A "//sm_90a "

// An operand in local memory lies in cores of 8 lines by 16 bytes. These are the distances to the
// next core along the depth and across it, in 16 bytes.
INLINE ulong descriptor_of(local const uint4* first, int along, int across) {
  return (SHARED(first) >> 4 & 0x3fff) | (ulong)along << 16 | (ulong)across << 32;
}
