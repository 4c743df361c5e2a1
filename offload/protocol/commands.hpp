#pragma once

#include <variant>

#include "kernel_commands.inc"
#include "offload/protocol/control_commands.hpp"

namespace offblas {

template <KernelCommand... Kernels>
using CommandWith =
    std::variant<command::Download, command::Upload, command::Open, command::Prepare,
                 command::Reserve, command::Trace, command::Priority, Kernels...>;

// What a client can ask of the worker. The effect is that of running the commands one after
// another, but the worker overlaps those whose footprints do not conflict. Each kernel command has
// a header in commands/, and a line here.
using Command = CommandWith<  //
    command::Pack,            //
    command::Multiply,        //
    command::Emulate,         //
    command::Reduce,          //
    command::Triangle,        //
    command::Copy,            //
    command::Laswp,           //
    command::ProbeGemv,       //
    command::Checksum,        //
    command::Panel,           //
    command::Latrd,           //
    command::Labrd,           //
    command::Orient>;

static_assert(std::is_trivially_copyable_v<Command>, "commands travel through shared memory");

// Empty for a command that neither computes nor transfers.
Footprint footprint_of(const Command& command);

// Throws InvalidCommand unless a client with these holdings may send this command.
void validate(const Command& command, const Holdings& holdings);

// Adds a program that has been built to a client's holdings.
void note_prepared(const command::Prepare& variant, Holdings& holdings);

// The source of one of LAPACK's programs: the files of all the commands that name it.
std::string lapack_program_source(ProgramId program);

}  // namespace offblas
