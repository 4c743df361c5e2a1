#include "offload/transport/pipeline.hpp"

#include "offload/transport/trace.hpp"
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
  // Meanwhile the driver makes its context.
  uploads_.touch_ring();
  downloads_.touch_ring();
}

void Pipeline::begin(std::span<const Work> work) {
  favours_downloads_ = false;
  uploads_.begin_job();
  downloads_.begin_job(flushes_subnormals(work.front().precision));
  constexpr double kBytesWorthAThread = 768 << 10;
  double bytes = 0;
  for (const Work& step : work) bytes += step.bytes;
  employ_at_most(bytes / kBytesWorthAThread);
}

void Pipeline::employ_at_most(double helpers) {
  const int allowed = std::min(thread_count_, copy_thread_cap.load());
  copy_threads_.employ(static_cast<int>(std::min<double>(allowed - 1, helpers)));
}

bool Pipeline::copy_download() {
  if (!downloads_.copy_chunk()) return false;
  if (downloads_.is_drained() || downloads_.copied() >= awaited_ticket_)
    channel_.client_bell.ring();
  return true;
}

// As a rule uploads come first, because everything else waits for them.
bool Pipeline::copy_chunk() {
  if ((favours_downloads_ && copy_download()) || uploads_.copy_chunk()) return true;
  if (!loop_.has_work()) return copy_download();
  loop_.take_turn([this](const Loop& loop, Index turn) {
    const Traced traced(channel_.timeline, loop.activity);
    loop.body(turn);
  });
  return true;
}

template <class Condition>
void Pipeline::copy_until(Condition is_met, int deadline_seconds) try {
  Doorbell& bell = channel_.client_bell;
  for (std::uint32_t seen = bell.rings(); !is_met(); seen = bell.rings()) {
    if (downloads_.verdict() == Verdict::wrong) throw failed_check();
    if (completed() > submitted_ || uploads_.is_overrun() || downloads_.is_overrun()) {
      worker_.kill_worker();
      throw DeviceFault("the worker reported work that it was never given");
    }
    if (!copy_chunk()) worker_.wait(seen, spin(), std::chrono::seconds(deadline_seconds));
  }
} catch (...) {
  abandon();
  throw;
}

void Pipeline::run(const Command& command) {
  copy_until([&] { return submitted_ - completed() < Channel::kQueueLength; },
             parameters_.deadline_seconds);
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
  copy_until([&] { return downloads_.copied() >= ticket; }, parameters_.deadline_seconds);
  awaited_ticket_ = INT64_MAX;
  // The pipe then forgets its finished uploads, so that a long iteration takes constant memory.
  uploads_.magnitudes_before(uploads_.copied(), {});
}

Magnitudes Pipeline::await_inputs() {
  copy_until([&] { return uploads_.is_drained(); }, parameters_.deadline_seconds);
  return inputs({}).a;
}

bool Pipeline::is_identity(const MatrixView& matrix) {
  const MatrixView lines = matrix.by_columns();
  if (lines.rows != lines.cols || !is_unit_column(lines, 0)) return false;
  std::atomic<bool> may_be = true;
  loop_.begin({Activity::check, lines.cols, [&](Index col) {
                 if (may_be && !is_unit_column(lines, col)) may_be = false;
               }});
  channel_.client_bell.ring();
  while (may_be && loop_.has_work()) copy_chunk();
  loop_.stop();
  return may_be;
}

void Pipeline::for_each(Index turns, const std::function<void(Index)>& body) {
  // A job has threads for the bytes that it copies, and its arithmetic on the host may repay more.
  if (turns - 1 > copy_threads_.employed()) employ_at_most(static_cast<double>(turns - 1));
  loop_.begin({Activity::host_work, turns, body});
  channel_.client_bell.ring();
  while (loop_.has_work()) copy_chunk();
  loop_.stop();
}

void Pipeline::finish() {
  copy_until(
      [&] {
        return completed() == submitted_ && downloads_.is_drained() &&
               downloads_.verdict() != Verdict::wrong;
      },
      parameters_.deadline_seconds);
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
