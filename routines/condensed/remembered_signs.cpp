#include "routines/condensed/remembered_signs.hpp"

#include <string_view>

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Returns a few evenly spaced values of a result, including the first and the last.
std::vector<double> sample_of_values(const SpectralResult& result) {
  constexpr Index kSamples = 16;
  std::vector<double> values;
  with_element_type(result.vectors.front().precision, [&]<class Element>(Element) {
    const auto* all = static_cast<const RealOf<Element>*>(result.values);
    for (Index i = 0; i < kSamples; ++i)
      values.push_back(all[i * (result.count - 1) / (kSamples - 1)]);
  });
  return values;
}

// Whether two samples of values can come from the same matrix. The host and the device agree in far
// more than half the digits of the largest value, so half the digits is a safe tolerance.
bool are_same_values(const std::vector<double>& some, const std::vector<double>& others,
                     Precision precision) {
  const double slack =
      std::sqrt(unit_roundoff(precision)) * std::max(std::abs(some.front()), std::abs(some.back()));
  return std::ranges::equal(
      some, others, [&](double one, double other) { return std::abs(one - other) <= slack; });
}

}  // namespace

// Only two elements from each of up to 128 columns are hashed, because reading the whole matrix
// would take a noticeable share of the time that the device needs for the call.
RememberedSigns::Fingerprint RememberedSigns::fingerprint_of(std::size_t routine,
                                                             const LeadingArguments& arguments,
                                                             const MatrixView& matrix) {
  std::vector<Scalar> sample{static_cast<double>(routine)};
  for (const char flag : arguments.flags) sample.emplace_back(flag);
  for (const Index size : arguments.sizes) sample.emplace_back(size);
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    constexpr Index kSampledColumns = 128, kScatter = 7919;
    for (Index col = 0; col < matrix.cols; col += ceil_div(matrix.cols, kSampledColumns)) {
      for (const Index row : {col, (col + 1) * kScatter % matrix.rows})
        sample.emplace_back(load<Element>(matrix, row, col));
    }
  });
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(sample.data()), sample.size() * sizeof(Scalar)});
}

// Picks for each vector the first component that is at least half the typical size, or else the
// largest. That is usually one of the first few components, so little of the result is read.
std::vector<RememberedSigns::Anchor> RememberedSigns::anchors_of(const SpectralResult& result) {
  const MatrixView& vectors = result.vectors.front();
  const double enough = result.typical_length / (2 * std::sqrt(static_cast<double>(vectors.rows)));
  std::vector<Anchor> anchors;
  with_element_type(vectors.precision, [&]<class Element>(Element) {
    for (Index col = 0; col < result.count; ++col) {
      const auto size = [&](Index row) { return size_of(get<Element>(vectors, row, col)); };
      Index largest = 0;
      for (Index row = 1; row < vectors.rows && size(largest) < enough; ++row) {
        if (size(row) > size(largest)) largest = row;
      }
      anchors.push_back(
          {.row = static_cast<std::int32_t>(largest),
           .angle = static_cast<float>(std::arg(get<Element>(vectors, largest, col)))});
    }
  });
  return anchors;
}

// Negation is enough for complex vectors too. The host and the device both multiply real vectors by
// the same Householder reflectors, so their results differ only in sign, not by another phase.
void RememberedSigns::match(const std::vector<Anchor>& anchors, const SpectralResult& result) {
  with_element_type(result.vectors.front().precision, [&]<class Element>(Element) {
    std::vector<Index> opposite;
    for (Index col = 0; col < result.count; ++col) {
      const Element now = get<Element>(result.vectors.front(), anchors[col].row, col);
      if (std::cos(std::arg(now) - anchors[col].angle) < 0) opposite.push_back(col);
    }
    for (const MatrixView& vectors : result.vectors) {
      // In a row-major matrix the elements of a column lie far apart, so the columns are negated in
      // bands of this many rows, which stay in the cache.
      constexpr Index kBand = 128;
      const auto negate = [&](Range rows) {
        for (const Index col : opposite) {
          for (Index row = rows.begin; row < rows.end; ++row)
            store(vectors, row, col, -get<Element>(vectors, row, col));
        }
      };
      for_each_part({0, vectors.rows}, vectors.lies_by_columns() ? vectors.rows : kBand, negate);
    }
  });
}

void RememberedSigns::note_or_match(Fingerprint fingerprint, const SpectralResult& result,
                                    bool may_negate) {
  if (result.count == 0) return;
  const std::vector<double> values = sample_of_values(result);
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find_if(calls_, [&](const Call& call) {
    return call.fingerprint == fingerprint && std::ssize(call.anchors) == result.count &&
           are_same_values(call.some_values, values, result.vectors.front().precision);
  });
  if (earlier != calls_.end()) {
    if (may_negate) match(earlier->anchors, result);
    return;
  }
  calls_.push_back({fingerprint, values, anchors_of(result)});
  vectors_ += calls_.back().anchors.size();
  while (calls_.size() > kMostCalls || vectors_ > kMostVectors) {
    vectors_ -= calls_.front().anchors.size();
    calls_.pop_front();
  }
}

}  // namespace offblas
