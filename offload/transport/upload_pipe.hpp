#pragma once

#include <deque>

#include "heuristics/value_limits.hpp"
#include "offload/transport/pipe.hpp"

namespace offblas {

// Copies operands from the caller's memory into the buffer from which the worker uploads them to
// the device, and records the range of their absolute values on the way.
class UploadPipe final : public Pipe {
 public:
  UploadPipe(Channel& channel, int shared_memory, const PipelineParameters& pipeline,
             int copy_threads)
      : Pipe(Direction::up, channel, shared_memory, pipeline, copy_threads) {}

  // Resets the state for a new job (one offloaded call). The previous job must have finished.
  void begin_job();

  // Queues an upload of the host matrix in `transfer` to `region` of device memory.
  void push(const Transfer& transfer, const Region& region);

  // Copies the next chunk, if the worker has freed enough of the ring buffer for it. Returns false
  // if there was nothing to do. Any number of threads may call this at once.
  bool copy_chunk();

  // The range of absolute values in this job's uploads that end at or before the byte `position` of
  // the stream, all of which must have been copied. An upload counts for operand A or B of
  // `problem` according to its address, and for both if it lies in neither.
  OperandMagnitudes magnitudes_before(Index position, const Problem& problem);

  // Counts these magnitudes as if the job had uploaded them.
  void add_magnitudes(const OperandMagnitudes& inputs) {
    const auto held = lock();
    job_magnitudes_.a.merge(inputs.a);
    job_magnitudes_.b.merge(inputs.b);
  }

 private:
  struct Upload : QueuedTransfer {
    // The shape of a chunk: the number of lines (contiguous columns or rows), and the number of
    // elements from each line.
    Index chunk_lines, chunk_length;
    Magnitudes magnitudes{};
  };

  // An upload stays here until `magnitudes_before` has counted it. Copy threads use the entries
  // without the lock, which is safe because a deque never moves its elements.
  std::deque<Upload> uploads_;

  // Where the next chunk begins: the index into `uploads_`, the line of that upload, and the
  // element within that line.
  std::size_t next_upload_ = 0;
  Index next_line_ = 0, next_element_ = 0;

  // The merged magnitudes of this job's uploads that have been removed from `uploads_`.
  OperandMagnitudes job_magnitudes_;
};

}  // namespace offblas
