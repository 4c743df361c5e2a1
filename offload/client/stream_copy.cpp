#include "offload/client/stream_copy.hpp"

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

void copy_plainly(const Group& group) {
  for (const auto& segment : group) {
    if (segment.bytes != 0) std::memcpy(segment.to, segment.from, segment.bytes);
  }
}

#if defined(__x86_64__)
[[gnu::target("avx")]] void copy_interleaved(const Group group, const Group upcoming) {
  std::size_t longest = 0;
  for (const auto& segment : group) longest = std::max(longest, segment.bytes);
  for (std::size_t at = 0; at < longest; at += kLine) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (at < upcoming[i].bytes) _mm_prefetch(upcoming[i].from + at, _MM_HINT_T1);
      if (at >= group[i].bytes) continue;
      const auto* from = reinterpret_cast<const __m256i*>(group[i].from + at);
      auto* to = reinterpret_cast<__m256i*>(group[i].to + at);
      const __m256i low = _mm256_loadu_si256(from);
      const __m256i high = _mm256_loadu_si256(from + 1);
      _mm256_stream_si256(to, low);
      _mm256_stream_si256(to + 1, high);
    }
  }
}

void copy_group(const Group& group, const Group& upcoming) {
  if (__builtin_cpu_supports("avx")) {
    copy_interleaved(group, upcoming);
  } else {
    copy_plainly(group);
  }
}

void order_streamed_stores() { _mm_sfence(); }
#else
void copy_group(const Group& group, const Group&) { copy_plainly(group); }
void order_streamed_stores() {}
#endif

}  // namespace

StreamCopy::~StreamCopy() {
  advance();
  advance();
  order_streamed_stores();
}

void StreamCopy::add(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < kShortestStreamed) {
    std::memcpy(to, from, bytes);
    return;
  }
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % kLine;
  const std::size_t end = bytes - (bytes - head) % kLine;
  std::memcpy(to, from, head);
  for (std::size_t at = head; at < end; at += kLongestSegment) {
    next_[next_count_++] = {to + at, from + at, std::min(kLongestSegment, end - at)};
    if (next_count_ == next_.size()) advance();
  }
  std::memcpy(to + end, from + end, bytes - end);
}

void StreamCopy::advance() {
  copy_group(current_, next_);
  current_ = next_;
  next_ = {};
  next_count_ = 0;
}

}  // namespace offblas
