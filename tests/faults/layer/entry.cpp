// The two ways into the fault layer: through OPENCL_LAYERS, or, where the loader has no layers,
// through LD_PRELOAD in the worker.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "tests/faults/layer/layer.hpp"
#include "tests/faults/layer/opencl_calls.hpp"

namespace {

void start_preloaded() {
#define FIND_NEXT(name) \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(RTLD_NEXT, #name));
  OPENCL_CALLS(FIND_NEXT)
  FIND_NEXT(clGetKernelInfo)
  FIND_NEXT(clEnqueueMarkerWithWaitList)
  install_faults();
}

std::once_flag has_started;

template <auto member, class Result, class... Arguments>
Result forward(Arguments... arguments) {
  std::call_once(has_started, start_preloaded);
  return (ours.*member)(arguments...);
}

}  // namespace

// A resolver gives each name its function without spelling out the parameters.
#define EXPORT(name)                                                                            \
  extern "C" decltype(driver.name) resolve_##name() { return forward<&cl_icd_dispatch::name>; } \
  extern "C" [[gnu::visibility("default"),                                                      \
               gnu::ifunc("resolve_" #name)]] std::remove_pointer_t<decltype(driver.name)>      \
      as_##name asm(#name);
OPENCL_CALLS(EXPORT)

extern "C" [[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                                std::size_t param_value_size,
                                                                void* param_value,
                                                                std::size_t* param_value_size_ret) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value != nullptr)
    std::memcpy(param_value, &kVersion, std::min(param_value_size, sizeof kVersion));
  if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof kVersion;
  return CL_SUCCESS;
}

extern "C" [[gnu::visibility("default")]] cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof ours / sizeof(void*));
  std::memcpy(&driver, target_dispatch, *num_entries_ret * sizeof(void*));
  install_faults();
  *layer_dispatch_ret = &ours;
  return CL_SUCCESS;
}
