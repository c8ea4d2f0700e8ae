#include "textflag.h"

#define SYS_clone 56
#define SYS_exit 60

// func cloneAndExit(flags uintptr) int
TEXT ·cloneAndExit(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ flags+0(FP), DI
	XORQ SI, SI
	MOVQ $SYS_clone, AX
	SYSCALL
	TESTQ AX, AX
	JZ child
	MOVQ AX, ret+8(FP)
	RET

child:
	XORQ DI, DI
	MOVQ $SYS_exit, AX
	SYSCALL
	JMP child
