#pragma once

#include "routines/svd/svd.hpp"

namespace offblas {

// The parameters of the drivers. The device needs none of their workspaces, but a call that gives
// too little is invalid, and so the host's.

Svd decode_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda, In s, In u,
                 Number ldu, In vt, Number ldvt, Room work, RoomSize lwork, Room iwork);
Svd decode_complex_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda, In s,
                         In u, Number ldu, In vt, Number ldvt, Room work, RoomSize lwork,
                         Room rwork, Room iwork);
Svd decode_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a, Number lda, In s,
                 In u, Number ldu, In vt, Number ldvt, Room work, RoomSize lwork);
Svd decode_complex_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a,
                         Number lda, In s, In u, Number ldu, In vt, Number ldvt, Room work,
                         RoomSize lwork, Room rwork);

}  // namespace offblas
