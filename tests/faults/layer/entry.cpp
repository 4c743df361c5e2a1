// The way into the fault layer. It is preloaded into the worker, and so stands in front of any
// OpenCL loader, also of one that takes no layers, as CUDA's.

#include <dlfcn.h>

#include <mutex>

#include "tests/faults/layer/layer.hpp"
#include "tests/faults/layer/opencl_calls.hpp"

namespace {

void start_preloaded() {
#define FIND_NEXT(name) \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(RTLD_NEXT, #name));
  OPENCL_CALLS(FIND_NEXT)
  FIND_NEXT(clGetKernelInfo)
  FIND_NEXT(clEnqueueFillBuffer)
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
