#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// How far the writing of a result has come.
struct Progress {
  static constexpr std::size_t kMaxOutputs = 2;

  Index elements = 0;
  std::array<Index, kMaxOutputs> columns{};  // Of each output of a Commit, in its order.
  bool is_complete = false;

  bool has_begun() const { return elements > 0; }
};

// Writes matrices that have passed their check into the caller's memory: one after another, and in
// whole columns. A routine chooses the order so that the host can go on from any column. If the
// matrix lies by rows, a block of columns is written whole or not at all.
class Commit {
 public:
  // A dry run has no verifier.
  void begin(Stream& stream, Verifier* verifier = nullptr) {
    stream_ = &stream;
    verifier_ = verifier;
  }

  // The stored part of `to`, which has the shape that `from` was sealed with.
  void write(const Sealed& from, const MatrixView& to, Order order = Order::forward);

  // After so many elements have been written.
  Progress progress(Index elements, bool is_complete) const;

 private:
  struct Output {
    MatrixView matrix;
    Index part_columns;
    Order order;

    // Visits the blocks that cross the link, in order.
    template <class Visitor>
    void for_each_block(Visitor visit) const;
  };

  Stream* stream_ = nullptr;
  Verifier* verifier_ = nullptr;
  std::array<Output, Progress::kMaxOutputs> outputs_{};
  std::size_t count_ = 0;
};

}  // namespace offblas
