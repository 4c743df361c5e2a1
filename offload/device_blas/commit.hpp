#pragma once

#include "offload/device_blas/backup.hpp"
#include "offload/device_blas/stream.hpp"

namespace offblas {

// How far the writing of a result has come.
struct Progress {
  static constexpr std::size_t kMaxOutputs = 2;

  Index elements = 0;
  std::array<Index, kMaxOutputs> columns{};  // Of each output of a Commit, in its order.
  bool is_complete = false;

  bool has_begun() const { return elements > 0 || is_complete; }
};

// Writes matrices that have passed their check into the caller's memory: one after another, and in
// whole columns. A routine chooses the order so that the host can go on from any column. If the
// matrix lies by rows, a block of columns is written whole or not at all.
class Commit {
 public:
  void begin(Stream& stream) { stream_ = &stream; }

  // Runs a stage that writes the small outputs which the host holds, such as pivots or eigenvalues.
  void store(const auto& stage) const { stream_->on_host(stage); }

  // The stored part of `to`, which has the shape that `from` was sealed with.
  void write(const Sealed& from, const MatrixView& to, Order order = Order::forward);

  // For a result of which a part is no starting point. If it does not come down whole, the input
  // that it has overwritten, if any, is put back, and nothing counts as written.
  void write_atomically(const Sealed& from, const MatrixView& to,
                        std::shared_ptr<Backup> overwritten);

  // The same for a result that takes the place of an input of its shape.
  void overwrite_atomically(const Sealed& from, const MatrixView& to) {
    write_atomically(from, to, Backup::of(to, *stream_));
  }

  // Once the transfers have ended, with so many elements written.
  Progress conclude(Index elements, bool is_complete) const;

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
  std::array<Output, Progress::kMaxOutputs> outputs_{};
  std::size_t count_ = 0;
  bool is_atomic_ = false;
  std::array<std::shared_ptr<Backup>, Progress::kMaxOutputs> backups_;
};

}  // namespace offblas
