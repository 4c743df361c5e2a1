#pragma once

#include <elf.h>

#include <array>

namespace offblas {

// An ELF note by which every copy of the library knows the others, whatever their file names.
struct IdentityNote {
  Elf64_Nhdr header{8, 0, 1};
  std::array<char, 8> name{"offblas"};
};

}  // namespace offblas
