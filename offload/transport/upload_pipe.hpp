#pragma once

#include "heuristics/value_limits.hpp"
#include "offload/transport/pipe.hpp"

namespace offblas {

class UploadPipe final : public Pipe {
 public:
  UploadPipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline,
             int copy_threads)
      : Pipe(Direction::up, channel, shared_memory, pipeline, copy_threads) {}

  // Forgets the last job, which must have finished.
  void begin_job();

  void push(const Transfer& transfer, const Region& region);

  // Copies one chunk, if the worker has made room for one.
  bool copy_chunk();

  // Of this job's uploads up to a position, all of which must have been copied.
  OperandMagnitudes magnitudes_before(Index position, const Problem& problem);

 private:
  struct Upload : Pushed {
    Index chunk_lines, chunk_length;
    Magnitudes magnitudes{};
  };

  // They stay until their magnitudes have been asked for. A deque never moves them.
  std::deque<Upload> uploads_;
  std::size_t next_upload_ = 0;
  Index next_line_ = 0, next_along_ = 0;
  OperandMagnitudes earlier_;
};

}  // namespace offblas
