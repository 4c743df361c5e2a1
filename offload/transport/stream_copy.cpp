#include "offload/transport/stream_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace offblas {
namespace {

using Segment = StreamCopy::Segment;

// The bytes in a cache line.
constexpr std::size_t kCacheLineBytes = 64;

// The longest segment is one page, because a hardware prefetcher does not cross page boundaries.
constexpr std::size_t kSegmentBytes = 4096;

// Runs shorter than this many bytes are copied with plain memcpy.
constexpr std::size_t kMinStreamedBytes = 512;

// While one segment is copied, a quarter of each of the four newest queued segments is prefetched,
// so that loads from four pages are in flight at once.
constexpr std::size_t kPages = 4;
using PrefetchParts = std::array<Segment, kPages>;

#if defined(__x86_64__)
bool can_stream() { return __builtin_cpu_supports("avx2"); }

// Copies one segment with non-temporal stores, and prefetches the parts in `ahead` meanwhile.
// Unless `kRealBytes` is zero, the data is read as floats (4) or doubles (8), and the range of
// their keys (the upper 32 bits without the sign) is merged into `merged`. Returns false, and
// leaves `merged` unchanged, if a number is NaN or Inf.
template <int kRealBytes>
[[gnu::target("avx2")]] bool copy_segment(const Segment segment, const PrefetchParts& ahead,
                                          StreamCopy::KeyLanes& merged) {
  const __m256i one = _mm256_set1_epi32(1), no_sign = _mm256_set1_epi32(0x7fffffff);
  auto* smallest_so_far = reinterpret_cast<__m256i*>(merged.below_smallest.data());
  auto* largest_so_far = reinterpret_cast<__m256i*>(merged.largest.data());
  __m256i below_smallest = _mm256_loadu_si256(smallest_so_far);
  __m256i largest = _mm256_loadu_si256(largest_so_far);
  std::size_t longest = segment.bytes;
  for (const Segment& each : ahead) longest = std::max(longest, kPages * each.bytes);
  for (std::size_t step = 0; step * kPages < longest; step += kCacheLineBytes) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kPages; ++i) {
      if (step < ahead[i].bytes) _mm_prefetch(ahead[i].from + step, _MM_HINT_T1);
      const std::size_t at = step * kPages + i * kCacheLineBytes;
      if (at >= segment.bytes) continue;
      const auto* from = reinterpret_cast<const __m256i*>(segment.from + at);
      auto* to = reinterpret_cast<__m256i*>(segment.to + at);
      const __m256i first = _mm256_loadu_si256(from);
      const __m256i second = _mm256_loadu_si256(from + 1);
      _mm256_stream_si256(to, first);
      _mm256_stream_si256(to + 1, second);
      if constexpr (kRealBytes == 8) {
        // Separate the upper and lower 32 bits of eight doubles. A nonzero lower half sets the
        // key's lowest bit, so that a tiny subnormal number does not look like zero.
        const __m256 one_half = _mm256_castsi256_ps(first), other = _mm256_castsi256_ps(second);
        const __m256i upper = _mm256_castps_si256(_mm256_shuffle_ps(one_half, other, 0xdd));
        const __m256i lower = _mm256_castps_si256(_mm256_shuffle_ps(one_half, other, 0x88));
        const __m256i keys =
            _mm256_or_si256(_mm256_and_si256(upper, no_sign), _mm256_min_epu32(lower, one));
        largest = _mm256_max_epu32(largest, keys);
        below_smallest = _mm256_min_epu32(below_smallest, _mm256_sub_epi32(keys, one));
      } else if constexpr (kRealBytes == 4) {
        for (const __m256i keys :
             {_mm256_and_si256(first, no_sign), _mm256_and_si256(second, no_sign)}) {
          largest = _mm256_max_epu32(largest, keys);
          below_smallest = _mm256_min_epu32(below_smallest, _mm256_sub_epi32(keys, one));
        }
      }
    }
  }
  const __m256i finite = _mm256_set1_epi32(
      static_cast<int>(key_of_infinity(kRealBytes == 8 ? Precision::f64 : Precision::f32) - 1));
  if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(largest, finite)) != 0) return false;
  _mm256_storeu_si256(smallest_so_far, below_smallest);
  _mm256_storeu_si256(largest_so_far, largest);
  return true;
}

// Non-temporal stores are weakly ordered, so they need a fence before another thread is told of
// them.
void order_streamed_stores() { _mm_sfence(); }
#else
bool can_stream() { return false; }
template <int>
bool copy_segment(const Segment&, const PrefetchParts&, StreamCopy::KeyLanes&) {
  return true;
}
void order_streamed_stores() {}
#endif

}  // namespace

Index StreamCopy::lag_in_runs(Index run_bytes) {
  return ceil_div(std::tuple_size_v<decltype(queue_)>, ceil_div(run_bytes, kSegmentBytes));
}

void StreamCopy::finish() {
  if (pushed_ == 0) return;
  for (std::size_t i = 0; i < queue_.size(); ++i) push({});
  pushed_ = 0;
  order_streamed_stores();
  if (magnitudes_ == nullptr) return;
  const KeyRange keys{std::ranges::min(keys_.below_smallest), std::ranges::max(keys_.largest)};
  magnitudes_->merge(keys.as_magnitudes(precision_));
}

void StreamCopy::add(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < kMinStreamedBytes || !can_stream()) return copy_with_memcpy(to, from, bytes);
  // Only whole cache lines of the destination are streamed. The unaligned head and tail go through
  // memcpy.
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % kCacheLineBytes;
  const std::size_t end = bytes - (bytes - head) % kCacheLineBytes;
  copy_with_memcpy(to, from, head);
  for (std::size_t at = head; at < end; at += kSegmentBytes)
    push({to + at, from + at, std::min(kSegmentBytes, end - at)});
  copy_with_memcpy(to + end, from + end, bytes - end);
}

void StreamCopy::copy_with_memcpy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == 0) return;
  std::memcpy(to, from, bytes);
  if (magnitudes_ != nullptr) magnitudes_->merge(magnitudes_of(from, bytes, precision_));
}

void StreamCopy::push(const Segment& newest) {
  const Segment oldest = std::exchange(queue_[++pushed_ % queue_.size()], newest);
  PrefetchParts ahead;
  for (std::size_t age = 0; age < kPages; ++age) {
    const Segment& whole = queue_[(pushed_ - age) % queue_.size()];
    const std::size_t bytes =
        ceil_div(static_cast<Index>(whole.bytes), kPages * kCacheLineBytes) * kCacheLineBytes;
    ahead[age] = {nullptr, whole.from + age * bytes, bytes};
  }
  const auto copy = magnitudes_ == nullptr  ? copy_segment<0>
                    : is_double(precision_) ? copy_segment<8>
                                            : copy_segment<4>;
  // A segment that holds NaN or Inf has been copied too, but its magnitudes need a second, slower
  // scan.
  if (!copy(oldest, ahead, keys_))
    magnitudes_->merge(magnitudes_of(oldest.from, oldest.bytes, precision_));
}

}  // namespace offblas
