#pragma once

#include "offload/protocol/control_commands.hpp"
#include "offload/protocol/worker_options.hpp"

// NVIDIA's driver compiles only one OpenCL program at a time in each process, however many threads
// ask. A first eigenproblem needs three programs, which take eight seconds in turn. So a worker
// that is compiling already hands further programs to copies of itself. Each builds one program
// into the disk cache, from which the worker then loads and tests it.

namespace offblas {

// The first command-line argument of such a copy. The WorkerOptions follow it.
inline constexpr std::string_view kCompileArgument = "compile";

// Has a child process build `variant` for the device `options.device`, and waits for its end. A
// failure is not reported, because the caller builds any program that it does not find in the
// cache.
void compile_in_child(const WorkerOptions& options, const command::Prepare& variant);

// The main function of that child process, which reads the variant from its standard input.
void compile_for_parent(const WorkerOptions& options);

}  // namespace offblas
