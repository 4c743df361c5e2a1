#pragma once

#include <variant>

#include "kernel_commands.inc"
#include "offload/protocol/control_commands.hpp"

namespace offblas {

// A variant of all the commands that launch no kernel, followed by the given kernel commands.
template <KernelCommand... Kernels>
using CommandWith =
    std::variant<command::Download, command::Upload, command::Open, command::Prepare,
                 command::Reserve, command::Keep, command::Trace, command::Priority, Kernels...>;

// One request from a client process to the worker. Commands take effect as if they ran one after
// another, but the worker overlaps those that do not conflict over device memory. To add a kernel
// command, write a header in commands/ and add a line here.
using Command = CommandWith<   //
    command::Pack,             //
    command::Multiply,         //
    command::Emulate,          //
    command::Reduce,           //
    command::Triangle,         //
    command::Copy,             //
    command::Laswp,            //
    command::ProbeGemv,        //
    command::Checksum,         //
    command::Panel,            //
    command::TallQrPanel,      //
    command::Latrd,            //
    command::Labrd,            //
    command::Lahr2,            //
    command::ChaseBulges,      //
    command::Orient,           //
    command::CopyForResident,  //
    command::Lasyf,            //
    command::Syconv,           //
    command::PstrfPanel,       //
    command::ThinProduct,      //
    command::ThinSolve>;

static_assert(std::is_trivially_copyable_v<Command>, "commands travel through shared memory");

// Returns the device memory that a command reads and writes. The result is empty for a command that
// neither computes nor transfers.
Footprint footprint_of(const Command& command);

// Throws InvalidCommand unless the command is well formed, and uses only the buffers and kernels
// that the client has set up so far, which `holdings` lists.
void validate(const Command& command, const Holdings& holdings);

// Records in a client's `holdings` that an OpenCL program has been built, so that later commands
// may use the program's kernels.
void note_prepared(const command::Prepare& variant, Holdings& holdings);

// Returns the OpenCL source of one of the LAPACK programs: a common prelude, followed by the files
// of every command whose kOrigin names that program.
std::string lapack_program_source(ProgramId program);

}  // namespace offblas
