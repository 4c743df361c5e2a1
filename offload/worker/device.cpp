#include "offload/worker/device.hpp"

#include <malloc.h>

#include "kernels/source.hpp"
#include "offload/worker/compiler_process.hpp"
#include "offload/worker/program_cache.hpp"
#include "offload/worker/qualification.hpp"
#include "system/thread_state.hpp"
#include "tuning_db/kernel_cache.hpp"

namespace offblas {
namespace {

// Rewrites PTX so that it can use Hopper's wgmma instructions. NVIDIA's OpenCL compiler targets
// only sm_90, but the driver also loads PTX for sm_90a. The kernels therefore emit those
// instructions as marked comments (see kernels/gemm/nvidia_wgmma.cl), and this function uncomments
// them and changes the target. Returns nothing if the PTX has no such comments.
std::optional<std::string> retarget_to_sm_90a(std::string ptx) {
  constexpr std::string_view kMark = "//sm_90a ", kTarget = ".target sm_90";
  std::size_t at = ptx.find(kMark);
  if (at == std::string::npos) return std::nullopt;
  for (; at != std::string::npos; at = ptx.find(kMark, at)) ptx.erase(at, kMark.size());
  const std::size_t target = ptx.find(kTarget);
  if (target == std::string::npos) throw std::runtime_error("wgmma needs a GPU of sm_90");
  return ptx.insert(target + kTarget.size(), "a");
}

std::string binary_of(const cl::Program& program) {
  const auto binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  return {binary.begin(), binary.end()};
}

std::string source_of(const command::Prepare& variant) {
  if (is_made_of_commands(variant.program)) return lapack_program_source(variant.program);
  return variant.program == ProgramId::emulation
             ? emulation_program_source(variant.kernel, variant.int8)
             : program_source(variant.kernel);
}

std::string build_options_of(const command::Prepare& variant) {
  if (is_made_of_commands(variant.program))
    return lapack_build_options(variant.kernel, variant.precision);
  return variant.program == ProgramId::emulation
             ? build_options(variant.int8, variant.kernel, variant.precision)
             : build_options(variant.kernel, variant.precision);
}

}  // namespace

Device::Device(const FoundDevice& found, WorkerOptions options, Board& board)
    : board_(board),
      device_(found.device),
      info_(found.info),
      options_(std::move(options)),
      context_(device_) {}

cl::CommandQueue Device::make_queue(bool is_timed) const {
  return {context_, device_, is_timed ? cl::QueueProperties::Profiling : cl::QueueProperties::None};
}

Device::CachedProgram& Device::entry_for(const command::Prepare& variant) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(programs_, variant, &CachedProgram::key);
  if (found != programs_.end()) return *found;
  programs_.emplace_back().key = variant;
  return programs_.back();
}

KernelSet Device::kernels(const command::Prepare& variant) {
  CachedProgram& known = entry_for(variant);
  const std::lock_guard lock(known.mutex);
  const auto kernels_of = [&](const cl::Program& program) {
    return KernelSet(context_, program, device_, variant.kernel, cooperative_order_);
  };
  if (!known.program) {
    const cl::CommandQueue queue = make_queue();
    build(variant, [&](const cl::Program& program) {
      KernelSet candidate = kernels_of(program);
      Candidate tested{
          .kernels = candidate, .variant = variant, .context = context_, .queue = queue};
      switch (variant.program) {
        case ProgramId::multiply: known.flushes_subnormals = qualify_multiply(tested); break;
        case ProgramId::emulation:
          qualify_emulation(tested, kernels({.precision = variant.precision,
                                             .kernel = variant.kernel,
                                             .ignores_verdict = variant.ignores_verdict}));
          break;
        case ProgramId::factorisations: qualify_factorisations(tested); break;
        case ProgramId::reductions:
          qualify_reductions(tested);
          qualify_hessenberg_reduction(tested);
          break;
        case ProgramId::resident: qualify_resident(tested); break;
        case ProgramId::pivoting: qualify_pivoting(tested); break;
        case ProgramId::schur: qualify_sweep(tested); break;
      }
      known.program = program;
    });
    // Return to the system the tens of megabytes of heap that the driver's compiler has freed.
    malloc_trim(0);
    board_.built_programs[index_of(variant.precision)] |= program_set(variant.program).to_ulong();
  }
  return kernels_of(known.program.value());
}

void Device::offer_to_child(const command::Prepare& variant) {
  // Each child has an OpenCL context of its own, which takes memory on the host and on the device.
  constexpr int kMostChildren = 2;
  // A child can return its result only through the cache, and must not load a driver that crashes.
  if (options_.cache_folder.empty() || options_.isolates_drivers) return;
  const ScopeExit leave([](void* count) { --*static_cast<std::atomic<int>*>(count); },
                        &compiling_children_);
  if (++compiling_children_ <= kMostChildren) compile_in_child(options_, variant);
}

void Device::build(const command::Prepare& variant,
                   const std::function<void(const cl::Program&)>& test) {
  const std::string source = source_of(variant);
  std::string options = build_options_of(variant);
  // Without this option, OpenCL lets single-precision division and square root be off by a few
  // ulps.
  if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  const auto built = [&](cl::Program program) {
    program.build({device_}, options.c_str());
    return program;
  };
  const auto loaded = [&](const std::string& binary) {
    return built(cl::Program(context_, {device_}, {{binary.begin(), binary.end()}}));
  };
  const std::string recipe =
      info_.name.str() + '\n' + info_.platform.str() + '\n' + info_.driver.str() + options + source;

  const ProgramCache cache(
      binaries_folder(options_.cache_folder, variant.precision, variant.program));
  // The cache records both outcomes of the test. A program that passed is stored as a binary under
  // `recipe`. For a program that gave wrong answers, the error message is stored under this key.
  const std::string failure_key = recipe + "failure";
  if (const auto cause = cache.load(failure_key); cause && !variant.ignores_verdict) {
    throw WrongAnswer(*cause + " in an earlier run; `offblas doctor` tries again");
  }
  cache.forget(failure_key);
  std::unique_lock compiling(compiler_, std::defer_lock);
  if (!cache.load(recipe) && !compiling.try_lock()) offer_to_child(variant);
  if (const auto binary = cache.load(recipe)) {
    try {
      test(loaded(*binary));
      return;
    } catch (const std::exception& error) {
      // The cached binary may be at fault, so only a fresh build from source can fail the program.
      note_warning("a cached kernel was built again, since " + describe(error));
    }
  }
  cl::Program program;
  try {
    program = built(cl::Program(context_, source));
  } catch (const cl::BuildError&) {
    // PoCL fails now and then while another process builds the same source into its cache.
    program = built(cl::Program(context_, source));
  }
  const bool uses_wgmma = variant.int8.form == Int8Form::wgmma || variant.kernel.uses_wgmma();
  const auto ptx = uses_wgmma ? retarget_to_sm_90a(binary_of(program)) : std::nullopt;
  if (ptx) program = loaded(*ptx);
  try {
    test(program);
  } catch (const WrongAnswer& wrong) {
    // Only wrong answers are remembered. Other failures, such as a lack of memory, may be
    // temporary.
    cache.store(failure_key, wrong.what());
    throw;
  }
  cache.store(recipe, ptx ? *ptx : binary_of(program));
}

}  // namespace offblas
