#include "textflag.h"

TEXT ·Narrow(SB), NOSPLIT, $0-16
	MOVQ   to+0(FP), DI
	MOVQ   from+8(FP), SI
	FMOVX  (SI), F0
	FMOVDP F0, (DI)
	RET

TEXT ·Widen(SB), NOSPLIT, $0-16
	MOVQ   to+0(FP), DI
	MOVQ   from+8(FP), SI
	FMOVD  (SI), F0
	FMOVXP F0, (DI)
	RET
