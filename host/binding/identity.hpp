#pragma once

#include <elf.h>

#include <array>

namespace offblas {

// An ELF note, with the owner name "offblas" and no payload, that every build of the library
// carries. By this note a copy of offblas recognises other copies in the process, whatever their
// file names, and so never takes one for the host BLAS.
struct IdentityNote {
  Elf64_Nhdr header{.n_namesz = 8, .n_descsz = 0, .n_type = 1};
  std::array<char, 8> name{"offblas"};
};

}  // namespace offblas
