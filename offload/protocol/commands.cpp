#include "offload/protocol/commands.hpp"

#include <set>

namespace offblas {

Footprint footprint_of(const Command& command) {
  return std::visit(
      [](const auto& each) {
        if constexpr (requires { each.footprint(); }) return each.footprint();
        return Footprint{};
      },
      command);
}

void validate(const Command& command, const Holdings& holdings) {
  require_valid(command.index() < std::variant_size_v<Command>, "there is no such command");
  require_valid(std::holds_alternative<command::Open>(command) != holdings.pipeline.has_value(),
                "the device is opened first, and once");
  const Validator check{holdings};
  const auto validate_one = [&]<class Kind>(const Kind& each) {
    if constexpr (KernelCommand<Kind>) {
      check.matrix(each.subject());
      const ProgramSet prepared = holdings.programs[index_of(each.subject().precision)];
      require_valid(prepared[index_of(Kind::kOrigin.program)],
                    "the command's program is not prepared");
    }
    each.validate(check);
  };
  std::visit(validate_one, command);
}

void note_prepared(const command::Prepare& variant, Holdings& holdings) {
  const std::size_t precision = index_of(variant.precision);
  holdings.programs[precision].set(index_of(variant.program));
  if (variant.program == ProgramId::emulation) holdings.int8_kernels[precision] = variant.int8;
  if (variant.program != ProgramId::multiply) return;
  holdings.kernels[precision] = variant.kernel;
  // The emulation program is compiled for the packed layout of one multiply variant, so a new
  // variant makes the prepared emulation invalid.
  holdings.programs[precision].reset(index_of(ProgramId::emulation));
}

std::string lapack_program_source(ProgramId program) {
  const auto origins_of = []<class... Kernels>(const CommandWith<Kernels...>&) {
    return std::array{Kernels::kOrigin...};
  };
  std::string source = lapack_prelude();
  // Each file is included once. The null pointer stands for the unused entries of `files`.
  std::set<const char* const*> included{nullptr};
  for (const KernelOrigin& origin : origins_of(Command{})) {
    for (const char* const* file : origin.files) {
      if (origin.program == program && included.insert(file).second) source += *file;
    }
  }
  return source;
}

}  // namespace offblas
