#include <cstring>

#include "bench/measurements.hpp"
#include "bench/peers.hpp"
#include "heuristics/device_choice.hpp"
#include "offload/device_blas/repeatable_product.hpp"
#include "offload/worker/discovery.hpp"
#include "workload/operands.hpp"
#include "workload/parallel.hpp"

namespace offblas::bench {
namespace {

// The median time of `action`, after one untimed run that warms it up.
double warm_seconds(const std::function<void()>& action) {
  action();
  return median_of([&] { return seconds_of(action); });
}

// The OpenCL device that offblas would use, opened in this process instead of a worker, so that
// CLBlast and the bandwidth measurements can use it directly.
struct OpenDevice {
  explicit OpenDevice(const Settings& settings) {
    const std::vector<FoundDevice> found = discover_devices();
    std::vector<DeviceInfo> infos;
    infos.reserve(found.size());
    for (const FoundDevice& each : found) infos.push_back(each.info);
    const auto chosen = choose_device(infos, settings);
    if (!chosen) throw Absent("no device; see `offblas devices`");
    info = infos[*chosen];
    context = cl::Context(found[*chosen].device);
    queue = cl::CommandQueue(context, found[*chosen].device);
  }

  DeviceInfo info;
  cl::Context context;
  cl::CommandQueue queue;
};

// Makes the session use the first of its profile's int8 kernels for emulating fp64 that builds and
// passes its test. If none does, products stay native.
void choose_emulation(DeviceSession& session, Precision precision, const KernelParameters& kernel) {
  for (const Int8Kernel& int8 : session.state().profile.emulation.kernels) {
    if (session.try_variant({precision, kernel, ProgramId::emulation, int8}).empty()) return;
  }
}

// The precision's letter as cuBLAS and CLBlast spell it, such as the D in cublasDgemm.
std::string upper_letter(Precision precision) { return {"SDCZ"[index_of(precision)]}; }

}  // namespace

KernelParameters choose_kernel(DeviceSession& session, Precision precision, bool portable_only) {
  for (const auto& kernel : session.state().profile.precisions[index_of(precision)].kernels) {
    if (portable_only && kernel.form != KernelForm::portable) continue;
    if (session.try_variant({precision, kernel}).empty()) return kernel;
  }
  throw Absent("no kernel for this precision");
}

Json time_our_kernels(const Case& shape, const Settings& settings, bool portable_only) {
  return isolated([&]() -> Json {
    auto worker = start_worker(settings);
    auto [index, state] = required_device(worker->devices(), settings);
    // Transfer through the ring buffers even on a device that shares the host's memory. Without
    // them the operands would have to fit in a small shared mapping.
    state.profile.pipeline.is_direct = false;
    const auto session = std::make_unique<DeviceSession>(std::move(worker), index, std::move(state),
                                                         copy_thread_count(settings));
    Operands operands(shape);
    const KernelParameters kernel = choose_kernel(*session, shape.precision, portable_only);
    const DeviceState& device = session->state();
    if (!portable_only && device.wants_emulation(shape.precision))
      choose_emulation(*session, shape.precision, kernel);
    const auto emulation = RepeatableProduct::emulation_of(operands.problem(), device);
    if (!emulation && !kernel.computes()) throw Absent("no kernel for this precision");
    RepeatableProduct product(*session, operands.problem(), emulation);
    const double seconds = warm_seconds([&] { product.compute(); });
    product.deliver();
    operands.check();
    const bool was_emulated = emulation && session->worker().channel().emulated_products > 0;
    const std::string int8_name = was_emulated ? "; " + describe(emulation->kernel) : "";
    return {{"seconds", seconds}, {"kernel", describe(kernel) + int8_name}};
  });
}

Json time_cublas(const Case& shape) {
  return isolated([&]() -> Json {
    load_peer({"libcuda.so.1"});
    void* runtime = load_peer({"libcudart.so", "libcudart.so.13", "libcudart.so.12"});
    void* cublas = load_peer({"libcublas.so", "libcublas.so.13", "libcublas.so.12"});
    constexpr int kInferDirection = 4;  // cudaMemcpyDefault: the pointers tell the direction.
    constexpr int kNoTranspose = 0;     // CUBLAS_OP_N
    Operands operands(shape);
    const auto upload = [&](const MatrixView& matrix) {
      void* memory = nullptr;
      invoke_checked(runtime, "cudaMalloc", &memory, matrix.bytes());
      invoke_checked(runtime, "cudaMemcpy", memory, matrix.data, matrix.bytes(), kInferDirection);
      return memory;
    };
    const Problem problem = operands.problem();
    const std::array memory{upload(problem.a), upload(problem.b), upload(problem.c)};
    void* handle = nullptr;
    invoke_checked(cublas, "cublasCreate_v2", &handle);
    const double seconds = with_element_type(shape.precision, [&]<class Element>(Element) {
      alignas(16) const Element one = 1;
      alignas(16) const Element zero = 0;
      return warm_seconds([&] {
        invoke_checked(cublas, "cublas" + upper_letter(shape.precision) + "gemm_v2", handle,
                       kNoTranspose, kNoTranspose, problem.m(), problem.n(), problem.k(), &one,
                       memory[0], problem.m(), memory[1], problem.k(), &zero, memory[2],
                       problem.m());
        invoke_checked(runtime, "cudaDeviceSynchronize");
      });
    });
    invoke_checked(runtime, "cudaMemcpy", problem.c.data, memory[2], problem.c.bytes(),
                   kInferDirection);
    operands.check();
    return {{"seconds", seconds}};
  });
}

Json time_clblast(const Case& shape, const Settings& settings) {
  return isolated([&]() -> Json {
    void* clblast = load_peer({"libclblast.so.1", "libclblast.so"});
    OpenDevice device(settings);
    Operands operands(shape);
    const auto upload = [&](const MatrixView& matrix) {
      return cl::Buffer(device.context, CL_MEM_COPY_HOST_PTR, matrix.bytes(), matrix.data);
    };
    const Problem problem = operands.problem();
    const std::array buffers{upload(problem.a), upload(problem.b), upload(problem.c)};
    constexpr int kColumnMajor = 102;  // CLBlastLayoutColMajor
    constexpr int kNoTranspose = 111;  // CLBlastTransposeNo
    constexpr Index kNoOffset = 0;
    const double seconds = with_element_type(shape.precision, [&]<class Element>(Element) {
      return warm_seconds([&] {
        invoke_checked(clblast, "CLBlast" + upper_letter(shape.precision) + "gemm", kColumnMajor,
                       kNoTranspose, kNoTranspose, problem.m(), problem.n(), problem.k(),
                       Element(1), buffers[0](), kNoOffset, problem.m(), buffers[1](), kNoOffset,
                       problem.k(), Element(0), buffers[2](), kNoOffset, problem.m(),
                       &device.queue(), nullptr);
        device.queue.finish();
      });
    });
    device.queue.enqueueReadBuffer(buffers[2], CL_TRUE, 0, problem.c.bytes(), problem.c.data);
    operands.check();
    return {{"seconds", seconds}};
  });
}

Json measure_machine(const Settings& settings) {
  return isolated([&]() -> Json {
    constexpr Index kBytes = Index{256} << 20;
    const auto rate = [](const std::function<void()>& copy) { return kBytes / warm_seconds(copy); };
    const OpenDevice device(settings);
    const cl::Buffer on_device(device.context, CL_MEM_READ_WRITE, kBytes);
    const cl::Buffer on_host(device.context, CL_MEM_ALLOC_HOST_PTR, kBytes);
    void* pinned =
        device.queue.enqueueMapBuffer(on_host, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, kBytes);
    const std::vector<char> from(kBytes, 1);
    std::vector<char> to(kBytes);
    return {{"device", device.info.name.str()},
            {"type", name_of(device.info.type)},
            {"driver", device.info.driver.str()},
            {"cores", usable_cores()},
            {"up", rate([&] {
               device.queue.enqueueWriteBuffer(on_device, CL_FALSE, 0, kBytes, pinned);
               device.queue.finish();
             })},
            {"down",
             rate([&] { device.queue.enqueueReadBuffer(on_device, CL_TRUE, 0, kBytes, pinned); })},
            {"memcpy", rate([&] {
               in_parallel(kBytes, 1, [&](Range part) {
                 std::memcpy(&to[part.begin], &from[part.begin], part.size());
               });
             })}};
  });
}

}  // namespace offblas::bench
