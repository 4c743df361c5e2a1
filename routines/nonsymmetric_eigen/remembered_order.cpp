#include "routines/nonsymmetric_eigen/remembered_order.hpp"

#include <string_view>

namespace offblas {
namespace {

// The columns of a real matrix's eigenvector: two for the first of a conjugate pair, and none for
// the second.
Index columns_for(Scalar eigenvalue, Precision precision) {
  if (is_complex(precision) || eigenvalue.imag() == 0) return 1;
  return eigenvalue.imag() > 0 ? 2 : 0;
}

// One component of the vector that begins in column `col` and has `width` columns.
Scalar component_of(const MatrixView& vectors, Index row, Index col, Index width) {
  const Scalar first = element_at(vectors, row, col);
  return width == 2 ? Scalar(first.real(), element_at(vectors, row, col + 1).real()) : first;
}

// For each `wanted` eigenvalue, the position of the nearest one of the same kind in `found` that
// has not been taken. Returns nothing if rounding has turned two real eigenvalues into a conjugate
// pair.
std::optional<std::vector<Index>> positions_in(const std::vector<Scalar>& found,
                                               const std::vector<Scalar>& wanted,
                                               Precision precision) {
  std::vector<Index> free, positions;
  for (Index i = 0; i < std::ssize(found); ++i) {
    if (columns_for(found[i], precision) > 0) free.push_back(i);
  }
  for (const Scalar value : wanted) {
    const Index width = columns_for(value, precision);
    if (width == 0) continue;
    auto nearest = free.end();
    double least = INFINITY;
    for (auto each = free.begin(); each != free.end() && least > 0; ++each) {
      const double distance = size_of(found[*each] - value);
      if (distance < least && columns_for(found[*each], precision) == width)
        least = distance, nearest = each;
    }
    if (nearest == free.end()) return std::nullopt;
    for (Index i = 0; i < width; ++i) positions.push_back(*nearest + i);
    free.erase(nearest);
  }
  return positions;
}

}  // namespace

RememberedOrder::Fingerprint RememberedOrder::fingerprint_of(Fingerprint of_arguments,
                                                             const MatrixView& matrix) {
  const MatrixView lines = matrix.by_columns();
  Fingerprint hash = of_arguments;
  for (Index col = 0; col < lines.cols; ++col) {
    const Range rows = lines.shape.stored_rows({0, lines.rows}, col);
    const std::string_view bytes(reinterpret_cast<const char*>(lines.at(rows.begin, col)),
                                 rows.size() * element_bytes(lines.precision));
    hash = 31 * hash + std::hash<std::string_view>{}(bytes);
  }
  return hash;
}

// A vector has the length 1, so one of its first few components is usually half the typical size.
std::vector<RememberedOrder::Record> RememberedOrder::records_of(const UnorderedResult& result) {
  const double enough = 1 / (2 * std::sqrt(static_cast<double>(result.order)));
  std::vector<Record> records;
  for (Index col = 0; col < result.order; ++col) {
    Record& record = records.emplace_back(Record{result.eigenvalues.at(result.precision, col)});
    const Index width = columns_for(record.value, result.precision);
    for (std::size_t side = 0; side < result.vectors.size() && width > 0; ++side) {
      const auto at = [&](Index row) {
        return component_of(result.vectors[side], row, col, width);
      };
      Index row = 0;
      while (row + 1 < result.order && size_of(at(row)) < enough) ++row;
      record.rows.at(side) = static_cast<std::int32_t>(row);
      record.components.at(side) = std::complex<float>(at(row));
    }
  }
  return records;
}

void RememberedOrder::match(const std::vector<Record>& records, const UnorderedResult& result,
                            const HostBlas& host) {
  const Precision precision = result.precision;
  const Index n = result.order;
  std::vector<Scalar> found(n), wanted(n);
  for (Index i = 0; i < n; ++i) {
    found[i] = result.eigenvalues.at(precision, i);
    wanted[i] = records[i].value;
  }
  const auto positions = positions_in(found, wanted, precision);
  if (!positions) return;
  const bool is_in_order = std::ranges::is_sorted(*positions);
  const ScratchMatrix copy(precision, n, n);
  std::vector<float> signs(n);
  for (std::size_t side = 0; side < result.vectors.size(); ++side) {
    const MatrixView& vectors = result.vectors[side];
    for (Index col = 0; col < n; ++col) {
      const Index width = columns_for(wanted[col], precision);
      if (width == 0) continue;
      const Scalar now =
          component_of(vectors, records[col].rows.at(side), (*positions)[col], width);
      const Scalar before = records[col].components.at(side);
      std::fill_n(&signs[col], width, (now * std::conj(before)).real() < 0 ? -1 : 1);
    }
    if (is_in_order && std::ranges::count(signs, -1) == 0) continue;
    with_element_type(precision, [&]<class Element>(Element) {
      for_each_column_in_parallel(host, copy, [&](Index col) {
        const RealOf<Element> sign = signs[col];
        for (Index row = 0; row < n; ++row)
          column_of<Element>(copy, col)[row] = sign * get<Element>(vectors, row, (*positions)[col]);
      });
    });
    copy_stored(host, copy, vectors);
  }
  for (Index i = 0; i < n; ++i) result.eigenvalues.set(precision, i, found[(*positions)[i]]);
}

void RememberedOrder::remember(Call call) {
  calls_.push_back(std::move(call));
  eigenvalues_ += calls_.back().records.size();
  while (calls_.size() > kMostCalls || eigenvalues_ > kMostEigenvalues) {
    eigenvalues_ -= calls_.front().records.size();
    calls_.pop_front();
  }
}

void RememberedOrder::note_or_match(Fingerprint fingerprint, const UnorderedResult& result,
                                    bool may_change, const HostBlas& host) {
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find(calls_, fingerprint, &Call::fingerprint);
  if (earlier == calls_.end()) return remember({fingerprint, records_of(result)});
  if (may_change && std::ssize(earlier->records) == result.order)
    match(earlier->records, result, host);
}

void RememberedOrder::note_schur_form_from_host(Fingerprint fingerprint) {
  if (has_schur_form_from_host(fingerprint)) return;
  const std::lock_guard lock(mutex_);
  remember({fingerprint});
}

bool RememberedOrder::has_schur_form_from_host(Fingerprint fingerprint) {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(calls_, fingerprint, &Call::fingerprint) > 0;
}

}  // namespace offblas
