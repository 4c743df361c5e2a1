#include "offload/transport/stream_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace offblas {
namespace {

using Group = StreamCopy::Group;

constexpr std::size_t kLine = 64;
constexpr std::size_t kLongestSegment = 4096;  // Hardware prefetchers follow one page each.
constexpr std::size_t kShortestStreamed = 512;

#if defined(__x86_64__)
bool can_stream() { return __builtin_cpu_supports("avx2"); }

// Finds the keys of reals of `kRealBytes` each, unless that is zero.
template <int kRealBytes>
[[gnu::target("avx2")]] KeyRange copy_interleaved(const Group group, const Group upcoming) {
  const __m256i one = _mm256_set1_epi32(1), no_sign = _mm256_set1_epi32(0x7fffffff);
  __m256i below_smallest = _mm256_set1_epi32(-1), largest = _mm256_setzero_si256();
  std::size_t longest = 0;
  for (const auto& segment : group) longest = std::max(longest, segment.bytes);
  for (std::size_t at = 0; at < longest; at += kLine) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (at < upcoming[i].bytes) _mm_prefetch(upcoming[i].from + at, _MM_HINT_T1);
      if (at >= group[i].bytes) continue;
      const auto* from = reinterpret_cast<const __m256i*>(group[i].from + at);
      auto* to = reinterpret_cast<__m256i*>(group[i].to + at);
      const __m256i first = _mm256_loadu_si256(from);
      const __m256i second = _mm256_loadu_si256(from + 1);
      _mm256_stream_si256(to, first);
      _mm256_stream_si256(to + 1, second);
      if constexpr (kRealBytes == 8) {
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
  std::array<std::uint32_t, 8> low{}, high{};
  std::memcpy(low.data(), &below_smallest, sizeof low);
  std::memcpy(high.data(), &largest, sizeof high);
  return {std::ranges::min(low), std::ranges::max(high)};
}

void order_streamed_stores() { _mm_sfence(); }
#else
bool can_stream() { return false; }
template <int>
KeyRange copy_interleaved(const Group&, const Group&) {
  return {};
}
void order_streamed_stores() {}
#endif

}  // namespace

void StreamCopy::finish() {
  if (next_count_ == 0 && current_.front().bytes == 0) return;
  advance();
  advance();
  order_streamed_stores();
}

void StreamCopy::add(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < kShortestStreamed || !can_stream()) return copy_plainly(to, from, bytes);
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % kLine;
  const std::size_t end = bytes - (bytes - head) % kLine;
  copy_plainly(to, from, head);
  for (std::size_t at = head; at < end; at += kLongestSegment) {
    next_[next_count_++] = {to + at, from + at, std::min(kLongestSegment, end - at)};
    if (next_count_ == next_.size()) advance();
  }
  copy_plainly(to + end, from + end, bytes - end);
}

void StreamCopy::copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == 0) return;
  std::memcpy(to, from, bytes);
  if (seen_ != nullptr) seen_->merge(magnitudes_of(from, bytes, precision_));
}

void StreamCopy::advance() {
  if (!can_stream()) return;
  if (seen_ == nullptr) {
    copy_interleaved<0>(current_, next_);
  } else if (const KeyRange keys = is_double(precision_) ? copy_interleaved<8>(current_, next_)
                                                         : copy_interleaved<4>(current_, next_);
             !keys.has_special(precision_)) {
    seen_->merge(keys.as_magnitudes(precision_));
  } else {
    for (const Segment& each : current_)
      seen_->merge(magnitudes_of(each.from, each.bytes, precision_));
  }
  current_ = next_;
  next_ = {};
  next_count_ = 0;
}

}  // namespace offblas
