#pragma once

#include "tests/support/lapack_call.hpp"

namespace offblas::test {

// Reduces a matrix by sytrd, which takes only `m`, or by gebrd. OpenBLAS's ormtr or ormbr must lead
// back to it, and offblas's both ways. The hook comes before each call of offblas, counted from 0,
// and it stops after `calls`.
void check_reduction(const std::string& routine, Precision precision, Index m, Index n,
                     Random& random, Spelling spelling = {},
                     const std::function<void(int)>& just_before = nullptr, int calls = 5);

}  // namespace offblas::test
