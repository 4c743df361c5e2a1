#pragma once

#include "routines/eigenproblem.hpp"

namespace offblas {

// The parameters of the drivers. The device needs none of their workspaces, but a call that gives
// too little is invalid, and so the host's.

Eigenproblem decode_syev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         In work, Number lwork);
Eigenproblem decode_heev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         In work, Number lwork, In rwork);
Eigenproblem decode_syevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          In work, Number lwork, In iwork, Number liwork);
Eigenproblem decode_heevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          In work, Number lwork, In rwork, Number lrwork, In iwork, Number liwork);

// The bounds of a range are read only if it needs them, since some callers pass no address.
Eigenproblem decode_syevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In abstol, In m, In w, In z,
                          Number ldz, In work, Number lwork, In iwork, In ifail);
Eigenproblem decode_heevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In abstol, In m, In w, In z,
                          Number ldz, In work, Number lwork, In rwork, In iwork, In ifail);
Eigenproblem decode_syevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In abstol, In m, In w, In z,
                          Number ldz, In isuppz, In work, Number lwork, In iwork, Number liwork);
Eigenproblem decode_heevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, In vl, In vu, In il, In iu, In abstol, In m, In w, In z,
                          Number ldz, In isuppz, In work, Number lwork, In rwork, Number lrwork,
                          In iwork, Number liwork);

template <auto kDecode>
struct EigenDriver : Eigenproblem {
  static constexpr auto decode = kDecode;
};

}  // namespace offblas
