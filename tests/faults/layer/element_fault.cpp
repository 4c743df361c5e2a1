#include "tests/faults/layer/element_fault.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tests/faults/layer/layer.hpp"

namespace {

using offblas::test::ElementFault;
using Site = ElementFault::Site;
using Damage = ElementFault::Damage;

cl_icd_dispatch next;
ElementFault* shared = nullptr;
cl_mem (*output_of_kernel)(cl_kernel) = nullptr;

bool is_due(Site site, std::size_t bytes = SIZE_MAX) {
  return shared->wanted_event > 0 && shared->site == site && bytes >= shared->min_bytes &&
         ++shared->events == shared->wanted_event;
}

std::size_t element_size() {
  return static_cast<std::size_t>(shared->real_bytes) * static_cast<std::size_t>(shared->parts);
}

template <class Real, class Bits>
void spoil_real(char* at, std::mt19937_64& random, int first_exponent_bit) {
  Bits bits = 0;
  Real value = 0;
  std::memcpy(&bits, at, sizeof bits);
  std::memcpy(&value, at, sizeof value);
  if (shared->damage == Damage::offset) {
    value += static_cast<Real>(shared->offset);
    std::memcpy(at, &value, sizeof value);
    return;
  }
  const auto bit = first_exponent_bit + random() % (8 * sizeof bits - 1 - first_exponent_bit);
  bits = shared->damage == Damage::garbage ? static_cast<Bits>(random()) : bits ^ Bits { 1 } << bit;
  std::memcpy(at, &bits, sizeof bits);
}

std::string text_of(const char* element) {
  std::ostringstream text;
  for (int part = 0; part < shared->parts; ++part, element += shared->real_bytes) {
    float narrow = 0;
    double wide = 0;
    std::memcpy(shared->real_bytes == sizeof narrow ? static_cast<void*>(&narrow) : &wide, element,
                shared->real_bytes);
    text << ' ' << narrow + wide;
  }
  return text.str();
}

void spoil_element(char* element, std::mt19937_64& random, const std::string& place) {
  const std::string before = text_of(element);
  char* real = element + random() % shared->parts * shared->real_bytes;
  if (shared->damage == Damage::zero) {
    std::memset(element, 0, element_size());
  } else if (shared->real_bytes == sizeof(float)) {
    spoil_real<float, std::uint32_t>(real, random, 23);
  } else {
    spoil_real<double, std::uint64_t>(real, random, 52);
  }
  shared->account = {};
  ("in " + place + "," + before + " became" + text_of(element))
      .copy(shared->account.data(), shared->account.size() - 1);
}

void spoil_any(const void* memory, std::size_t bytes) {
  std::mt19937_64 random(shared->seed);
  const std::size_t at = random() % (bytes / element_size()) * element_size();
  spoil_element(static_cast<char*>(const_cast<void*>(memory)) + at, random,
                "a transfer of " + std::to_string(bytes) + " bytes");
}

cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, std::size_t offset,
                    std::size_t bytes, const void* from, cl_uint waits, const cl_event* waited,
                    cl_event* event) {
  // A client's uploads have events. The zeros with which the worker clears a buffer have none.
  if (event != nullptr && is_due(Site::upload, bytes)) spoil_any(from, bytes);
  return next.clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, from, waits, waited,
                                   event);
}

template <class... Rest>
cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, std::size_t offset,
                   std::size_t bytes, void* to, Rest... rest) {
  const bool spoils = is_due(Site::download, bytes);
  const cl_int status = next.clEnqueueReadBuffer(queue, buffer, spoils ? CL_TRUE : blocks, offset,
                                                 bytes, to, rest...);
  if (spoils) spoil_any(to, bytes);
  return status;
}

// In direct mode, an upload ends when its memory is unmapped, and a download when it is mapped.
std::mutex mutex;
std::map<void*, std::size_t> mapped_for_writing;

template <class... Rest>
void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags access,
                 std::size_t offset, std::size_t bytes, Rest... rest) {
  const bool spoils = access == CL_MAP_READ && is_due(Site::download, bytes);
  void* memory = next.clEnqueueMapBuffer(queue, buffer, spoils ? CL_TRUE : blocks, access, offset,
                                         bytes, rest...);
  if (spoils) spoil_any(memory, bytes);
  const std::lock_guard lock(mutex);
  mapped_for_writing[memory] = access == CL_MAP_WRITE_INVALIDATE_REGION ? bytes : 0;
  return memory;
}

template <class... Rest>
cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void* memory, Rest... rest) {
  const std::lock_guard lock(mutex);
  if (const std::size_t bytes = mapped_for_writing[memory];
      bytes > 0 && is_due(Site::upload, bytes))
    spoil_any(memory, bytes);
  return next.clEnqueueUnmapMemObject(queue, buffer, memory, rest...);
}

std::vector<char> contents_of(cl_command_queue queue, cl_mem buffer) {
  std::size_t bytes = 0;
  driver.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  std::vector<char> contents(bytes);
  driver.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, contents.data(), 0, nullptr,
                             nullptr);
  return contents;
}

template <class... Rest>
cl_int launch_kernel(cl_command_queue queue, cl_kernel kernel, Rest... rest) {
  if (!is_due(Site::kernel)) return next.clEnqueueNDRangeKernel(queue, kernel, rest...);
  cl_mem output = output_of_kernel(kernel);
  const std::vector<char> before = contents_of(queue, output);
  const cl_int status = next.clEnqueueNDRangeKernel(queue, kernel, rest...);
  std::vector<char> after = contents_of(queue, output);
  const std::size_t size = element_size();
  std::vector<std::size_t> changed;
  // A packed float is then three terms, and it is the first that has its sign and its exponent.
  constexpr std::size_t kRunBytes = 512;  // Of terms of one rank, as kernels/pack/cells.cl has it.
  const std::size_t terms = shared->packs_bf16x3 && name_of(kernel) == "pack" ? 3 : 1;
  for (std::size_t at = 0; at + size <= after.size(); at += size) {
    if (at / kRunBytes % terms == 0 && std::memcmp(&before[at], &after[at], size) != 0)
      changed.push_back(at);
  }
  if (changed.empty()) {
    --shared->events;  // The next launch takes its place.
    return status;
  }
  std::mt19937_64 random(shared->seed);
  const std::size_t at = changed[random() % changed.size()];
  spoil_element(&after[at], random, "the output of " + name_of(kernel));
  driver.clEnqueueWriteBuffer(queue, output, CL_TRUE, at, size, &after[at], 0, nullptr, nullptr);
  return status;
}

}  // namespace

void install_element_fault(cl_mem (*output_of)(cl_kernel)) {
  const int file =
      open((std::getenv("FAULT_FIRED") + std::string(".element")).c_str(), O_RDWR | O_CLOEXEC);
  shared = static_cast<ElementFault*>(
      mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  close(file);
  output_of_kernel = output_of;
  next = ours;
  ours.clEnqueueWriteBuffer = write_buffer;
  ours.clEnqueueReadBuffer = read_buffer;
  ours.clEnqueueMapBuffer = map_buffer;
  ours.clEnqueueUnmapMemObject = unmap_buffer;
  ours.clEnqueueNDRangeKernel = launch_kernel;
}
