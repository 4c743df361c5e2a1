#include "offload/worker/kernel_set.hpp"

#include <bit>

namespace offblas {
namespace {

// The size of the mailbox buffer, through which the work-groups of a cooperative kernel exchange
// messages. It must cover all the message slots that kernels/lapack/mailbox.cl defines.
constexpr std::size_t kMailboxBytes = 4 * sizeof(cl_ulong) *
                                      (2 * kMaxCooperativeGroups * (1 + kCooperativeLeafColumns) +
                                       kCooperativeLeafColumns * kWidestPanel);

cl::NDRange range_of(Index first, Index second) {
  return {static_cast<std::size_t>(first), static_cast<std::size_t>(second)};
}

}  // namespace

KernelSet::KernelSet(const cl::Context& context, cl::Program program, cl::Device device,
                     const KernelParameters& variant, LaunchOrder& cooperative_order)
    : context_(&context),
      program_(std::move(program)),
      device_(std::move(device)),
      variant_(variant),
      max_cooperative_rows_(
          max_cooperative_rows(variant, device_.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())),
      cooperative_order_(&cooperative_order) {}

KernelSet::Kernel& KernelSet::kernel_named(const char* name) {
  if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
  cl::Kernel handle(program_, name);
  const std::size_t most = handle.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_);
  return kernels_[name] = {std::move(handle),
                           static_cast<Index>(std::bit_floor(std::min<std::size_t>(most, 256)))};
}

// Prepares the mailbox for the next cooperative command. Work-groups recognise a new message by its
// tag, so each command gets a range of tags that no earlier command has used, and never the tag
// zero. Cooperative commands run one at a time, so one mailbox serves them all.
void KernelSet::advance_mailbox_tags(const cl::CommandQueue& queue) {
  first_tag_ = first_tag_ == 0 ? 1 : first_tag_ + 2 * kWidestPanel;
  if (first_tag_ != 1) return;
  // For the first command, and whenever the tags wrap around, zero the mailbox so that no stale
  // message carries a valid tag.
  if (mailbox_() == nullptr) mailbox_ = cl::Buffer(*context_, CL_MEM_READ_WRITE, kMailboxBytes);
  queue.enqueueWriteBuffer(mailbox_, CL_TRUE, 0, kMailboxBytes,
                           std::vector<std::byte>(kMailboxBytes).data());
}

void KernelSet::set_argument(cl::Kernel& kernel, cl_uint place,
                             const KernelCall::Argument& argument, const PoolBuffers& pools) {
  const auto set = [&]<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Pool>) {
      kernel.setArg(place, pools[index_of(value)]);
    } else if constexpr (std::is_same_v<Value, KernelCall::Cooperation>) {
      value == Value::mailbox ? kernel.setArg(place, mailbox_) : kernel.setArg(place, first_tag_);
    } else {
      kernel.setArg(place, value);
    }
  };
  std::visit(set, argument);
}

// Enqueues the launches of one command. A panel factorisation has many launches that are so short
// that the device would wait for this thread. To keep up, only the first and the last launch get an
// event and a flush. And where two kernels alternate, as in a panel, only the arguments that have
// changed since the kernel's previous launch are set.
Enqueued KernelSet::enqueue_calls(std::span<const KernelCall> calls, const PoolBuffers& pools,
                                  const cl::CommandQueue& queue) {
  Enqueued enqueued;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto& [name, grid, arguments] = calls[i];
    cl::Kernel& kernel = kernel_named(name).handle;
    const bool alternates = i >= 2 && calls[i - 2].name == name && calls[i - 1].name != name;
    for (cl_uint place = 0; place < arguments.size(); ++place) {
      if (!alternates || arguments[place] != calls[i - 2].arguments[place])
        set_argument(kernel, place, arguments[place], pools);
    }
    cl::Event* event = i + 1 == calls.size() ? &enqueued.last : i == 0 ? &enqueued.first : nullptr;
    const auto [items, group] = grid;
    queue.enqueueNDRangeKernel(kernel, cl::NullRange,
                               range_of(round_up(items[0], group[0]), round_up(items[1], group[1])),
                               range_of(group[0], group[1]), nullptr, event);
    if (event != nullptr) queue.flush();
  }
  return enqueued;
}

Enqueued KernelSet::enqueue(const Launches& launches, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const auto enqueue_all = [&] {
    if (launches.is_cooperative) advance_mailbox_tags(queue);
    return enqueue_calls(launches.calls, pools, queue);
  };
  // Cooperative kernels of different clients must not overlap. Each needs all its work-groups to be
  // resident at once, so two could each occupy part of the device and deadlock.
  Enqueued enqueued = launches.is_cooperative
                          ? cooperative_order_->after_others(this, queue, enqueue_all)
                          : enqueue_all();
  if (const auto& place = launches.moduli_count) {
    enqueued.moduli_count = std::make_shared<cl_int>();
    queue.enqueueReadBuffer(pools[index_of(place->pool)], CL_FALSE, place->offset, sizeof(cl_int),
                            enqueued.moduli_count.get(), nullptr, &enqueued.last);
    queue.flush();
  }
  return enqueued;
}

}  // namespace offblas
