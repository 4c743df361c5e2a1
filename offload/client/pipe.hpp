#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "offload/client/transfer.hpp"
#include "offload/protocol/channel.hpp"
#include "offload/protocol/mapping.hpp"

namespace offblas {

// The client's end of one stream. It hands out pieces in order to any number of lanes, and tells
// the worker how far all of them have come. A piece that was handed out is always copied whole.
class Pipe {
 public:
  enum class Direction { up, down };

  Pipe(Direction direction, Channel& channel, int shared_memory,
       const PipelineParameters& pipeline);

  void push(const Transfer& transfer);

  // Copies one piece, if the worker has made room or data for one.
  bool copy_piece();

  // Whether everything pushed has been copied.
  bool is_drained() const { return copied_ == pushed_; }

  // Hands out nothing more, and waits for the pieces that are being copied.
  void close();

  // A running count. Once drained or closed, all these elements have been copied.
  Index elements_handed_out();

 private:
  struct Piece {
    Transfer transfer;
    Range elements;
    Index position;  // In the stream.
  };

  std::optional<Piece> claim();
  void release(Index position);
  std::unique_lock<std::mutex> lock();

  Direction direction_;
  Counter& copied_;
  const Counter& moved_by_worker_;
  Doorbell& worker_bell_;
  Mapping ring_;
  Index ring_bytes_;
  Index piece_bytes_;
  std::atomic<Index> pushed_ = 0;

  std::mutex mutex_;
  std::deque<Transfer> waiting_;
  Index next_element_ = 0;           // Of the first waiting transfer.
  std::atomic<Index> position_ = 0;  // Of that element in the stream.
  Index elements_handed_out_ = 0;
  std::vector<Index> being_copied_;  // Positions, ascending.
};

}  // namespace offblas
