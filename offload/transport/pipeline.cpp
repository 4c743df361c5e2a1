#include "offload/transport/pipeline.hpp"

#include "problem/elements.hpp"
#include "system/machine.hpp"

namespace offblas {

Pipeline::Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads)
    : Pipeline(worker, device, copy_threads, worker.open(device)) {}

Pipeline::Pipeline(WorkerConnection& worker, const command::Open& device, int copy_threads,
                   const Descriptor& memory)
    : worker_(worker),
      channel_(worker.channel()),
      parameters_(device.pipeline),
      thread_count_(std::min(copy_threads, parameters_.max_copy_threads)),
      uploads_(channel_, memory.get(), device.pipeline, thread_count_),
      downloads_(channel_, memory.get(), device.pipeline, thread_count_, uploads_),
      copy_threads_(thread_count_ - 1, channel_.client_bell, spin(),
                    [this](int /*thread*/) { return copy_chunk(); }) {
  // Take the page faults of the ring buffers now, while the worker's driver is busy creating its
  // OpenCL context.
  uploads_.touch_ring();
  downloads_.touch_ring();
}

void Pipeline::begin(std::span<const Work> work, double resident_bytes) {
  favours_downloads_ = false;
  uploads_.begin_job();
  downloads_.begin_job(flushes_subnormals(work.front().precision));
  double bytes = -resident_bytes;
  for (const Work& step : work) bytes += step.bytes;
  activate_helpers(bytes / kBytesWorthAThread);
}

void Pipeline::activate_helpers(double helpers) {
  const int allowed = std::min(thread_count_, copy_thread_cap.load());
  copy_threads_.set_active_count(static_cast<int>(std::min<double>(allowed - 1, helpers)));
}

bool Pipeline::copy_download() {
  if (!downloads_.copy_chunk()) return false;
  if (downloads_.is_drained() || downloads_.copied() >= awaited_ticket_)
    channel_.client_bell.ring();
  return true;
}

// Uploads normally have priority, because the kernels and the downloads all depend on them.
bool Pipeline::copy_chunk() {
  if ((favours_downloads_ && copy_download()) || uploads_.copy_chunk()) return true;
  if (!loop_.has_work()) return copy_download();
  loop_.run_next_iteration(channel_.timeline);
  return true;
}

template <class Condition>
void Pipeline::copy_until(Condition is_met, std::optional<int> deadline_seconds) try {
  const std::chrono::seconds deadline(deadline_seconds.value_or(parameters_.deadline_seconds));
  Doorbell& bell = channel_.client_bell;
  for (std::uint32_t seen = bell.rings(); !is_met(); seen = bell.rings()) {
    if (downloads_.verdict() == Verdict::wrong) throw failed_check();
    if (completed() > submitted_ || uploads_.is_overrun() || downloads_.is_overrun()) {
      worker_.kill_worker();
      throw DeviceFault("the worker reported work that it was never given");
    }
    if (!copy_chunk()) worker_.wait(seen, spin(), deadline);
  }
} catch (...) {
  abandon();
  throw;
}

void Pipeline::run(const Command& command) {
  copy_until([&] { return submitted_ - completed() < Channel::kQueueLength; });
  channel_.queue[static_cast<std::size_t>(submitted_ % Channel::kQueueLength)] = command;
  channel_.submitted = ++submitted_;
  channel_.worker_bell.ring();
}

void Pipeline::upload(const Transfer& from, const Region& to) {
  uploads_.push(from, to);
  run(command::Upload{to});
  channel_.client_bell.ring();
}

void Pipeline::download(const Region& from, const Transfer& to) {
  downloads_.push(to, from);
  run(command::Download{from});
}

void Pipeline::await_download(Index ticket) {
  awaited_ticket_ = ticket;
  copy_until([&] { return downloads_.copied() >= ticket; });
  awaited_ticket_ = INT64_MAX;
  // Asking for the magnitudes makes the upload pipe drop its records of finished uploads, so that a
  // long iterative algorithm runs in constant memory.
  uploads_.magnitudes_before(uploads_.copied(), /*problem=*/{});
}

void Pipeline::await_uploads() {
  copy_until([&] { return uploads_.is_drained(); });
}

Magnitudes Pipeline::await_inputs() {
  await_uploads();
  return inputs(/*problem=*/{}).a;
}

bool Pipeline::is_identity(const MatrixView& matrix) {
  const MatrixView lines = matrix.by_columns();
  if (lines.rows != lines.cols || !is_unit_column(lines, 0)) return false;
  std::atomic<bool> may_be_identity = true;
  loop_.begin({Activity::check, lines.cols, [&](Index col) {
                 if (may_be_identity && !is_unit_column(lines, col)) may_be_identity = false;
               }});
  channel_.client_bell.ring();
  while (may_be_identity && loop_.has_work()) copy_chunk();
  loop_.stop();
  return may_be_identity;
}

void Pipeline::for_each(Index iterations, const std::function<void(Index)>& body) {
  // The number of active threads was chosen for the bytes that the job copies. A loop of arithmetic
  // on the host may repay more threads, up to one for each iteration.
  if (iterations - 1 > copy_threads_.active_count())
    activate_helpers(static_cast<double>(iterations - 1));
  loop_.begin({Activity::host_work, iterations, body});
  channel_.client_bell.ring();
  while (loop_.has_work()) copy_chunk();
  loop_.stop();
}

void Pipeline::finish() {
  copy_until([&] {
    return completed() == submitted_ && downloads_.is_drained() &&
           downloads_.verdict() != Verdict::wrong;
  });
  loop_.stop();
}

void Pipeline::prepare(const command::Prepare& variant) {
  run(variant);
  copy_until([&] { return completed() == submitted_; }, parameters_.build_deadline_seconds);
  if (variant.program == ProgramId::multiply)
    flushes_subnormals_[index_of(variant.precision)] = channel_.flushes_subnormals != 0;
}

void Pipeline::abandon() {
  loop_.stop();
  uploads_.close();
  downloads_.close();
}

}  // namespace offblas
