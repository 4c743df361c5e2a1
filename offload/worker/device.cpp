#include "offload/worker/device.hpp"

#include <sys/mman.h>

#include "kernels/source.hpp"
#include "offload/worker/program_cache.hpp"
#include "offload/worker/qualification.hpp"
#include "system/clock.hpp"
#include "tuning_db/kernel_cache.hpp"

namespace offblas {

Device::Device(const FoundDevice& found, std::string cache_folder, Timeline& timeline)
    : timeline_(timeline),
      device_(found.device),
      info_(found.info),
      cache_folder_(std::move(cache_folder)),
      context_(device_),
      setup_queue_(make_queue()) {}

cl::CommandQueue Device::make_queue() const {
  return {context_, device_,
          timeline_.is_on != 0 ? cl::QueueProperties::Profiling : cl::QueueProperties::None};
}

Span Device::begin_span(Activity activity, int queue, Index bytes) const {
  return {activity, queue, timeline_.is_on != 0 ? now() : 0, 0, bytes};
}

void Device::trace(Span span, const Events& events) const {
  if (span.start == 0) return;
  const cl::Event& first = events.first() != nullptr ? events.first : events.last;
  // The device has a clock of its own, so only its differences count.
  const auto since_enqueued =
      [&, queued = first.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>()](cl_ulong time) {
        return 1e-9 * static_cast<double>(static_cast<cl_long>(time - queued));
      };
  span.end = span.start + since_enqueued(events.last.getProfilingInfo<CL_PROFILING_COMMAND_END>());
  span.start += since_enqueued(first.getProfilingInfo<CL_PROFILING_COMMAND_START>());
  timeline_.add(span);
}

void Device::pin(std::byte* memory, Index bytes) {
  // OpenCL has no call for this. Drivers pin the memory of a host buffer while it is mapped, and
  // recognise its addresses in reads and writes.
  const auto size = static_cast<std::size_t>(bytes);
  pinned_ = cl::Buffer(context_, CL_MEM_USE_HOST_PTR, size, memory);
  setup_queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
}

void Device::prepare(const command::Prepare& variant) {
  const KernelParameters& kernel = variant.kernel;
  const auto keep_if_right = [&](auto& place, auto kernels) {
    qualify(kernels, variant, context_, setup_queue_);
    place.emplace(std::move(kernels));
  };
  if (variant.is_lapack) {
    auto& place = lapack_kernels_[index_of(variant.precision)];
    place.reset();
    build(variant, lapack_program_source(), lapack_build_options(kernel, variant.precision),
          [&](const cl::Program& program) {
            keep_if_right(place, LapackKernels(context_, program, kernel, info_.compute_units));
          });
  } else {
    auto& place = kernels_[index_of(variant.precision)];
    place.reset();
    build(variant, program_source(kernel), build_options(kernel, variant.precision),
          [&](const cl::Program& program) { keep_if_right(place, KernelSet(program, device_)); });
    flushes_subnormals_ = offblas::flushes_subnormals(*place, variant, context_, setup_queue_);
  }
}

void Device::build(const command::Prepare& variant, const std::string& source, std::string options,
                   const std::function<void(const cl::Program&)>& test) {
  // Otherwise a quotient or a root may be some roundings out.
  if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  const auto build_and_test = [&](const cl::Program& program) {
    program.build({device_}, options.c_str());
    test(program);
  };
  const std::string recipe =
      info_.name.str() + '\n' + info_.platform.str() + '\n' + info_.driver.str() + options + source;

  const ProgramCache cache(binaries_folder(cache_folder_, variant.precision, variant.is_lapack));
  // A stored binary is the verdict that it passed. This entry is the verdict that it did not.
  const std::string failure = recipe + "failure";
  if (const auto cause = cache.load(failure); cause && !variant.ignores_verdict) {
    throw WrongAnswer(*cause + " in an earlier run; `offblas doctor` tries again");
  }
  cache.forget(failure);
  if (const auto binary = cache.load(recipe)) {
    try {
      const cl::Program::Binaries binaries{{binary->begin(), binary->end()}};
      build_and_test(cl::Program(context_, {device_}, binaries));
      return;
    } catch (const std::exception& error) {  // The source has the last word.
      note_warning("a cached kernel was built again, since " + describe(error));
    }
  }
  const cl::Program program(context_, source);
  try {
    build_and_test(program);
  } catch (const WrongAnswer& wrong) {  // Other failures may pass, so they are not stored.
    cache.store(failure, wrong.what());
    throw;
  }
  const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  cache.store(recipe, {binary.begin(), binary.end()});
}

bool Device::may_map(Pool pool) const { return launches_[index_of(pool)] == 0; }

bool Device::may_launch(const Footprint& footprint) const {
  bool is_free = true;
  footprint.for_each_pool([&](Pool pool) { is_free &= mappings_[index_of(pool)] == 0; });
  return is_free;
}

void Device::count_launch(const Footprint& footprint, int change) {
  footprint.for_each_pool([&](Pool pool) { launches_[index_of(pool)] += change; });
}

cl::Buffer Device::make_pool(Pool pool, Index bytes) const {
  const bool is_shared = shared_ != nullptr && is_reached_by_host(pool);
  std::byte* memory = is_shared ? shared_address({pool}) : nullptr;
  if (is_shared) {
    if (bytes > kMaxSharedBytes) throw std::length_error("a pool outgrew the shared memory");
    if (bytes < pool_bytes_[index_of(pool)]) madvise(memory, kMaxSharedBytes, MADV_REMOVE);
  }
  if (bytes == 0) return {};
  const cl_mem_flags flags = is_shared ? CL_MEM_USE_HOST_PTR : 0;
  // Some drivers share a buffer only if it is whole cache lines long.
  return {context_, CL_MEM_READ_WRITE | flags,
          static_cast<std::size_t>(is_shared ? round_up(bytes, kAlignment) : bytes), memory};
}

void Device::reserve(const command::Reserve& request) {
  const PoolBytes wanted = grown(pool_bytes_, request.bytes, request.total_limit);
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != pool_bytes_[pool]) pools_[pool] = cl::Buffer();
  }
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != pool_bytes_[pool])
      pools_[pool] = make_pool(static_cast<Pool>(pool), wanted[pool]);
  }
  pool_bytes_ = wanted;
}

}  // namespace offblas
