#include "offload/worker/device.hpp"

#include "kernels/source.hpp"
#include "offload/worker/program_cache.hpp"
#include "offload/worker/qualification.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas {

Device::Device(const FoundDevice& found, std::string cache_folder)
    : device_(found.device),
      info_(found.info),
      cache_folder_(std::move(cache_folder)),
      context_(device_),
      setup_queue_(make_queue()) {}

void Device::pin(std::byte* memory, Index bytes) {
  // OpenCL has no call for this. Drivers pin the memory of a host buffer while it is mapped, and
  // recognise its addresses in reads and writes.
  const auto size = static_cast<std::size_t>(bytes);
  pinned_ = cl::Buffer(context_, CL_MEM_USE_HOST_PTR, size, memory);
  setup_queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
}

KernelSet Device::build_and_test(const cl::Program& program, const std::string& options,
                                 const command::Prepare& variant) const {
  program.build({device_}, options.c_str());
  KernelSet kernels(program, device_);
  qualify(kernels, variant, context_, setup_queue_);
  return kernels;
}

void Device::prepare(const command::Prepare& variant) {
  const std::string options = build_options(variant.kernel, variant.precision);
  const std::string source = program_source(variant.kernel.form);
  const std::string recipe =
      info_.name.str() + '\n' + info_.platform.str() + '\n' + info_.driver.str() + options + source;
  std::optional<KernelSet>& kernels = kernels_[index_of(variant.precision)];
  kernels.reset();
  const ProgramCache cache(binaries_folder(cache_folder_, variant.precision));
  // A stored binary is the verdict that it passed. This entry is the verdict that it did not.
  const std::string failure = recipe + "failure";
  if (const auto cause = cache.load(failure); cause && !variant.ignores_verdict) {
    throw WrongAnswer(*cause + " in an earlier run; `offblas doctor` tries again");
  }
  cache.forget(failure);
  if (const auto binary = cache.load(recipe)) {
    try {
      const cl::Program::Binaries binaries{{binary->begin(), binary->end()}};
      kernels = build_and_test(cl::Program(context_, {device_}, binaries), options, variant);
      return;
    } catch (const std::exception& error) {  // The source has the last word.
      note_setback("a cached kernel was built again, since " + describe(error));
    }
  }
  const cl::Program program(context_, source);
  try {
    kernels = build_and_test(program, options, variant);
  } catch (const WrongAnswer& wrong) {  // Other failures may pass, so they are not stored.
    cache.store(failure, wrong.what());
    throw;
  }
  const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  cache.store(recipe, {binary.begin(), binary.end()});
}

void Device::reserve(const command::Reserve& request) {
  const PoolBytes wanted = grown(pool_bytes_, request.bytes, request.total_limit);
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != pool_bytes_[pool]) pools_[pool] = cl::Buffer();
  }
  for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
    if (wanted[pool] != pool_bytes_[pool] && wanted[pool] > 0) {
      pools_[pool] =
          cl::Buffer(context_, CL_MEM_READ_WRITE, static_cast<std::size_t>(wanted[pool]));
    }
  }
  pool_bytes_ = wanted;
}

}  // namespace offblas
