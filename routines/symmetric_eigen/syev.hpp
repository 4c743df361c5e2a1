#pragma once

#include "routines/symmetric_eigen/generalised_eigenproblem.hpp"

namespace offblas {

// The parameters of the drivers. The device needs none of their workspaces, but a call that gives
// too little is invalid, and so the host's.

Eigenproblem decode_syev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         Room work, RoomSize lwork);
Eigenproblem decode_heev(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                         Room work, RoomSize lwork, Room rwork);
Eigenproblem decode_syevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          Room work, RoomSize lwork, Room iwork, RoomSize liwork);
Eigenproblem decode_heevd(Decoding& call, Flag jobz, Flag uplo, Number n, In a, Number lda, In w,
                          Room work, RoomSize lwork, Room rwork, RoomSize lrwork, Room iwork,
                          RoomSize liwork);

// The bounds of a range are read only if it needs them, since some callers pass no address.
Eigenproblem decode_syevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          Room work, RoomSize lwork, Room iwork, In ifail);
Eigenproblem decode_heevx(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          Room work, RoomSize lwork, Room rwork, Room iwork, In ifail);
Eigenproblem decode_syevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          In isuppz, Room work, RoomSize lwork, Room iwork, RoomSize liwork);
Eigenproblem decode_heevr(Decoding& call, Flag jobz, Flag range, Flag uplo, Number n, In a,
                          Number lda, List<double> vl, List<double> vu, List<Number> il,
                          List<Number> iu, List<double> abstol, In m, In w, In z, Number ldz,
                          In isuppz, Room work, RoomSize lwork, Room rwork, RoomSize lrwork,
                          Room iwork, RoomSize liwork);

GeneralisedEigenproblem decode_sygv(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                    In a, Number lda, In b, Number ldb, In w, Room work,
                                    RoomSize lwork);
GeneralisedEigenproblem decode_hegv(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                    In a, Number lda, In b, Number ldb, In w, Room work,
                                    RoomSize lwork, Room rwork);
GeneralisedEigenproblem decode_sygvd(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                     In a, Number lda, In b, Number ldb, In w, Room work,
                                     RoomSize lwork, Room iwork, RoomSize liwork);
GeneralisedEigenproblem decode_hegvd(Decoding& call, Choice itype, Flag jobz, Flag uplo, Number n,
                                     In a, Number lda, In b, Number ldb, In w, Room work,
                                     RoomSize lwork, Room rwork, RoomSize lrwork, Room iwork,
                                     RoomSize liwork);

}  // namespace offblas
