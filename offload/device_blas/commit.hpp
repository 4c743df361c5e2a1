#pragma once

#include "offload/device_blas/backup.hpp"
#include "offload/device_blas/stream.hpp"

namespace offblas {

// How much of a call's result has been written to the caller's memory.
struct Progress {
  static constexpr std::size_t kMaxOutputs = 2;

  Index elements = 0;
  // The number of whole columns written of each output matrix, in the order in which they were
  // given to the Commit.
  std::array<Index, kMaxOutputs> columns{};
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

  // Downloads a checked result into the stored part of `to`, which must have the shape that `from`
  // was sealed with.
  void write(const Sealed& from, const MatrixView& to, Order order = Order::forward);

  // Downloads a result from whose first columns the host could not go on, such as eigenvectors. If
  // it does not come down whole, the input that it has overwritten, if any, is restored, and
  // nothing counts as written.
  void write_atomically(const Sealed& from, const MatrixView& to,
                        std::shared_ptr<Backup> overwritten);

  // Backs up the input `to`, and then replaces it by `write_atomically`.
  void overwrite_atomically(const Sealed& from, const MatrixView& to) {
    write_atomically(from, to, Backup::of(to, *stream_));
  }

  // Declares that the call's downloads go to a buffer of its own, so that nothing counts as written
  // unless the call completes.
  void hold_back() { is_atomic_ = true; }

  // Turns the count of written elements into whole columns of each output, or undoes an atomic
  // write that is incomplete. All transfers must have ended.
  Progress conclude(Index elements, bool is_complete) const;

 private:
  struct Output {
    MatrixView matrix;
    Index part_columns;
    Order order;

    // Visits the blocks of columns in which this output is downloaded, in the order of their
    // downloads.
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
