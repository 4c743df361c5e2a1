// An OpenCL layer that misbehaves on request. FAULT is one of
//   "CALL N fail|abort|hang"           at the N-th call of that OpenCL function
//   "KERNEL BYTES zeros|stale|garbage" in each launch whose output buffer is at least that large
//   "KERNEL BYTES abort"               in the first such launch
//   "memory BYTES -|intel"             in allocating more than that, perhaps as Intel's driver does
//   "candidates N -"                   in every N-th variant built, each in the next of five ways
//   "slow MILLISECONDS OPTION"         by delaying the large multiplies of variants with OPTION
//   "armed 0 -"                        as the file FAULT_FIRED.armed says, from its arrival
//   "element 0 -"                      in one element, as element_fault.hpp says
//   "fp64 0 -"                         by hiding fp64, also from the compiler
//   "language 0 -"                     by offering only OpenCL C 1.1, as Mesa's Clover does
//   "units 0 -"                        by having the matrix units of matrix_units.hpp
// and the layer creates the file FAULT_FIRED when it does. It always aborts a worker that breaks a
// rule which drivers seldom enforce, and lists the options of each build beside that file.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/faults/layer/layer.hpp"
#include "tests/faults/layer/matrix_units.hpp"
#include "tests/faults/layer/opencl_calls.hpp"

namespace {

// A shared worker calls from a thread for each client. This is never held during a hang, a build or
// a wait.
std::recursive_mutex state;
using Lock = std::unique_lock<std::recursive_mutex>;

// A bit pattern that is a finite number of ordinary size both as a float and, doubled, as a double.
constexpr cl_uint kGarbage = 0x40c12345;

struct Fault {
  std::string target, action;
  std::size_t number = 0;
};

Fault parsed(std::istream&& text) {
  Fault result;
  text >> result.target >> result.number >> result.action;
  return result;
}

Fault& fault() {
  const char* text = std::getenv("FAULT");
  static Fault current = parsed(std::istringstream(text != nullptr ? text : ""));
  return current;
}

// The file is removed, so that the next worker is sound.
void take_up_armed_fault() {
  const std::string path = std::getenv("FAULT_FIRED") + std::string(".armed");
  const Fault armed = parsed(std::ifstream(path));
  if (armed.action.empty()) return;
  fault() = armed;
  unlink(path.c_str());
}

void fire() {
  if (const char* path = std::getenv("FAULT_FIRED")) close(creat(path, 0600));
}

bool fails_now(const char* call) {
  static std::size_t calls = 0;
  Lock lock(state);
  if (fault().target == "armed") take_up_armed_fault();
  if (fault().target != call || ++calls != fault().number) return false;
  fire();
  if (fault().action == "abort") std::abort();
  lock.unlock();
  while (fault().action == "hang") pause();
  return true;
}

// Functions that return an object have their error code last.
template <class Result, class... Arguments>
Result failure(cl_int code, Arguments... arguments) {
  if constexpr (std::is_pointer_v<Result>) {
    if (cl_int* error = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...))) *error = code;
    return nullptr;
  } else {
    return code;
  }
}

template <auto member, class Result, class... Arguments>
void intercept(const char* name, Result (*inner)(Arguments...)) {
  static const char* const call = name;
  static const auto next = inner;
  ours.*member = [](Arguments... arguments) {
    return fails_now(call) ? failure<Result>(CL_OUT_OF_RESOURCES, arguments...)
                           : next(arguments...);
  };
}

// Which argument each kernel writes.
const std::map<std::string, cl_uint> kOutputs{{"measure", 0},
                                              {"quick_guard", 0},
                                              {"bound", 0},
                                              {"multiply_int8", 0},
                                              {"guard", 0},
                                              {"convert", 0},
                                              {"reconstruct", 5},
                                              {"pack", 11},
                                              {"multiply", 7},
                                              {"reduce", 7},
                                              {"triangle", 7},
                                              {"solve", 7},
                                              {"gemv", 13},
                                              {"checksum", 10},
                                              {"lu_cooperative", 0},
                                              {"copy", 6},
                                              {"orient", 0},
                                              {"multiply_by_vector", 14},
                                              {"multiply_by_vectors", 14},
                                              {"add_up_parts", 18},
                                              {"solve_block", 7},
                                              {"laswp", 0},
                                              {"lu_leaf", 0},
                                              {"lu_apply", 0},
                                              {"cholesky", 0},
                                              {"qr_leaf", 0},
                                              {"qr_apply", 0},
                                              {"qr_tall_sums", 0},
                                              {"qr_tall_reflect", 0},
                                              {"latrd_symv", 0},
                                              {"labrd_gemv", 0},
                                              {"labrd_line", 0},
                                              {"lahr2_dots", 0},
                                              {"lahr2_column", 0},
                                              {"chase_bulges", 0},
                                              {"reflect_rows", 0},
                                              {"reflect_columns", 0},
                                              {"latrd_column", 0},
                                              {"lasyf_first", 0},
                                              {"lasyf_second", 0},
                                              {"pstrf_step", 0},
                                              {"swap_trailing", 0},
                                              {"syconv", 0},
                                              {"qr_cooperative", 0},
                                              {"cholesky_in_registers", 0}};
std::map<cl_kernel, cl_mem> outputs;

cl_mem output_of(cl_kernel kernel) {
  const Lock lock(state);
  return outputs.at(kernel);
}

std::map<cl_mem, int> mappings;
std::map<cl_kernel, std::map<cl_uint, cl_mem>> possible_buffers;
thread_local bool has_only_polled = false;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fputs(rule, stderr);
  std::abort();
}

template <class... Arguments>
void* map(cl_command_queue queue, cl_mem buffer, Arguments... arguments) {
  Lock lock(state);
  ++mappings[buffer];
  lock.unlock();
  return driver.clEnqueueMapBuffer(queue, buffer, arguments...);
}

template <class... Arguments>
cl_int unmap(cl_command_queue queue, cl_mem buffer, Arguments... arguments) {
  const Lock lock(state);
  --mappings[buffer];
  return driver.clEnqueueUnmapMemObject(queue, buffer, arguments...);
}

cl_int poll(cl_event event, cl_event_info what, std::size_t room, void* to, std::size_t* size) {
  const cl_int status = driver.clGetEventInfo(event, what, room, to, size);
  has_only_polled |=
      what == CL_EVENT_COMMAND_EXECUTION_STATUS && *static_cast<cl_int*>(to) == CL_COMPLETE;
  return status;
}

cl_int wait_for(cl_uint count, const cl_event* events) {
  has_only_polled = false;
  return driver.clWaitForEvents(count, events);
}

cl_int describe(cl_device_id device, cl_device_info what, std::size_t room, void* to,
                std::size_t* size) {
  const cl_int status = driver.clGetDeviceInfo(device, what, room, to, size);
  if (what == CL_DEVICE_VENDOR_ID && to != nullptr && fault().target == "memory")
    *static_cast<cl_uint*>(to) = fault().action == "intel" ? 0x8086 : 0x10de;
  if (what == CL_DEVICE_EXTENSIONS && to != nullptr && fault().target == "fp64") {
    fire();
    if (char* name = std::strstr(static_cast<char*>(to), "cl_khr_fp64")) name[3] = 'x';
  }
  if (what == CL_DEVICE_OPENCL_C_VERSION && to != nullptr && fault().target == "language")
    std::string_view("OpenCL C 1.1").copy(static_cast<char*>(to), room);
  return status;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const Lock lock(state);
  possible_buffers[kernel][index] =
      size == sizeof(cl_mem) ? *static_cast<const cl_mem*>(value) : nullptr;
  if (kOutputs.at(name_of(kernel)) == index) outputs[kernel] = *static_cast<const cl_mem*>(value);
  return driver.clSetKernelArg(kernel, index, size, value);
}

// Variants are numbered as they are first built, by their lines in a file beside FAULT_FIRED.
std::string curse;

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  if (const char* fired = std::getenv("FAULT_FIRED"))
    std::ofstream(fired + std::string(".options"), std::ios::app) << options << std::endl;
  if (fault().target == "candidates") {
    const std::string path = std::getenv("FAULT_FIRED") + std::string(".variants");
    std::ofstream(path, std::ios::app) << options << std::endl;
    std::vector<std::string> variants;
    std::ifstream lines(path);
    for (std::string line; std::getline(lines, line) && line != options;) {
      if (std::count(variants.begin(), variants.end(), line) == 0) variants.push_back(line);
    }
    if (const std::size_t number = variants.size() + 1; number % fault().number == 0) {
      curse = std::array{"abort", "hang", "resources", "wrong",
                         "hog"}[(number / fault().number - 1) % 5];
      std::ofstream(path + ".cursed", std::ios::app) << options << std::endl;
    }
  }
  if (fault().target == "slow" && std::strstr(options, (fault().action + " ").c_str()) != nullptr)
    curse = "slow";
  if (curse == "abort") std::abort();
  while (curse == "hog") {
    constexpr int kFilled = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (mmap(nullptr, 32 << 20, PROT_READ | PROT_WRITE, kFilled, -1, 0) == MAP_FAILED) pause();
  }
  return driver.clBuildProgram(program, count, devices, options, notify, data);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const std::size_t* offset,
              const std::size_t* all, const std::size_t* group, cl_uint waits,
              const cl_event* waited, cl_event* event) {
  const Lock lock(state);
  require(!has_only_polled, "a polled status is no synchronisation point");
  for (const auto& [index, buffer] : possible_buffers[kernel])
    require(!mappings.contains(buffer) || mappings[buffer] == 0, "a kernel's buffer is mapped");
  std::size_t bytes = 0;
  driver.clGetMemObjectInfo(outputs.at(kernel), CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  // These pass qualification, and the wrong one looks fast.
  if (name_of(kernel) == "multiply" && bytes > 100'000) {
    while (curse == "hang") pause();
    if (curse == "slow") usleep(static_cast<useconds_t>(1000 * fault().number));
    if (curse == "resources") return CL_OUT_OF_RESOURCES;
    if (curse == "wrong") return driver.clEnqueueMarkerWithWaitList(queue, waits, waited, event);
  }
  if (name_of(kernel) != fault().target || bytes < fault().number) {
    return driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, all, group, waits, waited,
                                         event);
  }
  fire();
  if (fault().action == "abort") std::abort();
  if (fault().action == "stale")
    return driver.clEnqueueMarkerWithWaitList(queue, waits, waited, event);
  const cl_uint pattern = fault().action == "zeros" ? 0 : kGarbage;
  return driver.clEnqueueFillBuffer(queue, outputs.at(kernel), &pattern, sizeof pattern, 0, bytes,
                                    waits, waited, event);
}

cl_program create_program(cl_context context, cl_uint count, const char** texts,
                          const std::size_t* lengths, cl_int* error) {
  if (fault().target != "fp64" && fault().target != "units")
    return driver.clCreateProgramWithSource(context, count, texts, lengths, error);
  const std::string source =
      fault().target == "fp64" ? "#define double fp64_is_hidden\n#define double2 fp64_is_hidden\n" +
                                     std::string(texts[0])
                               : with_fp64_units(with_int8_units(texts[0]));
  const char* text = source.c_str();
  return driver.clCreateProgramWithSource(context, 1, &text, nullptr, error);
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  cl_kernel made = driver.clCreateKernel(program, name, error);
  const Lock lock(state);
  possible_buffers.erase(made);  // The address may be that of an earlier kernel.
  return made;
}

cl_mem allocate(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                cl_int* error) {
  if (fault().target == "memory" && host == nullptr && bytes > fault().number) {
    fire();
    return failure<cl_mem>(
        fault().action == "intel" ? CL_OUT_OF_RESOURCES : CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
  }
  // A skipped kernel leaves its output as the driver allocated it, which is whatever the heap held
  // before. If that is NaN, the library blames the data and not the device, so the host computes
  // the result but no fault is counted. Known contents make such a run repeatable.
  std::vector<cl_uint> contents;
  if (host == nullptr && (fault().action == "stale" || fault().target == "armed")) {
    contents.assign(bytes / sizeof(cl_uint) + 1, kGarbage);
    host = contents.data();
    flags |= CL_MEM_COPY_HOST_PTR;
  }
  cl_mem made = driver.clCreateBuffer(context, flags, bytes, host, error);
  const Lock lock(state);
  mappings.erase(made);  // The address may be that of an earlier buffer.
  return made;
}

}  // namespace

void install_faults() {
  ours = driver;
  ours.clSetKernelArg = set_argument;
  ours.clEnqueueNDRangeKernel = launch;
  ours.clCreateBuffer = allocate;
  ours.clCreateKernel = create_kernel;
  ours.clCreateProgramWithSource = create_program;
  ours.clBuildProgram = build;
  ours.clEnqueueMapBuffer = map;
  ours.clEnqueueUnmapMemObject = unmap;
  ours.clGetEventInfo = poll;
  ours.clWaitForEvents = wait_for;
  ours.clGetDeviceInfo = describe;
#define INTERCEPT(name) intercept<&cl_icd_dispatch::name>(#name, ours.name);
  OPENCL_CALLS(INTERCEPT)
  if (fault().target == "element") install_element_fault(output_of);
}
