#include "offload/worker/worker.hpp"

namespace offblas {

Worker::Worker(WorkerOptions worker_options)
    : options(std::move(worker_options)),
      board_file(create_shared_memory(sizeof(Board))),
      board_memory(board_file.get(), 0, sizeof(Board)),
      board(*new (board_memory.data()) Board{}),
      rings(board),
      budget(board) {}

void Worker::list_devices(Channel& channel) {
  const std::lock_guard lock(mutex_);
  if (!devices_) {
    set_warning_listener([this](const std::string& words) { discovery_warning_ = words; });
    devices_ = options.isolates_drivers ? discover_devices_of_sound_drivers() : discover_devices();
    set_warning_listener(nullptr);
  }
  if (!discovery_warning_.empty()) channel.note_warning(discovery_warning_);
  const std::size_t count = std::min(devices_->size(), Channel::kMaxDevices);
  for (std::size_t i = 0; i < count; ++i) channel.devices[i] = (*devices_)[i].info;
  channel.device_count = count;
}

void Worker::check_can_open(const command::Open& open) const {
  if (open.device >= devices_->size() || (options.is_shared() && open.device != options.device))
    throw InvalidCommand("this worker does not serve that device");
  if (open.pipeline.is_direct && !(*devices_)[open.device].info.shares_host_memory)
    throw InvalidCommand("the device does not share the host's memory");
}

Device& Worker::open(std::size_t index) {
  const std::lock_guard lock(mutex_);
  if (!device_) {
    WorkerOptions for_device = options;
    for_device.device = index;
    board.device = device_.emplace(devices_->at(index), std::move(for_device), board).info();
    board.memory_budget = usable_memory(board.device);
    board.is_open = 1;
  }
  return *device_;
}

void Worker::stay_until(Seconds time) {
  for (Seconds known = stays_until_; known < time;) stays_until_.compare_exchange_weak(known, time);
}

Client::Client(Descriptor connection, int channel_file, Board::Client& board_entry, pid_t id)
    : socket(std::move(connection)),
      memory(channel_file, 0, sizeof(Channel)),
      channel(memory.as<Channel>()),
      entry(board_entry),
      process(id) {
  entry.is_in_call = 0;
  entry.process = process;
}

Client::~Client() { entry.process = 0; }

}  // namespace offblas
