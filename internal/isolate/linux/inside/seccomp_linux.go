package inside

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data.
const (
	offsetNumber = 0
	offsetABI    = 4
	offsetArgs   = 16
)

// condition tests the low 32 bits of an argument, which is all that the kernel reads of a number or flags.
type condition struct {
	offset  uint32
	test    uint16
	value   uint32
	negated bool
}

func is(arg, value uint32) condition {
	return condition{offsetArgs + 8*arg, unix.BPF_JEQ, value, false}
}
func isNot(arg, value uint32) condition {
	return condition{offsetArgs + 8*arg, unix.BPF_JEQ, value, true}
}
func hasAny(arg, bits uint32) condition {
	return condition{offsetArgs + 8*arg, unix.BPF_JSET, bits, false}
}

// upperHalf tests the other 32 bits, for a pointer.
func (c condition) upperHalf() condition {
	c.offset += 4
	return c
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

func result(value uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: value}
}

// compile turns rules into a filter. The first rule that matches decides, and a call that none matches is allowed.
func compile(rules []rule) []unix.SockFilter {
	program := []unix.SockFilter{
		// Another ABI numbers its calls differently, and would slip past every rule.
		load(offsetABI), jump(unix.BPF_JEQ, nativeABI, 1, 0), result(unix.SECCOMP_RET_KILL_PROCESS),
		// This also refuses x32, whose numbers have a high bit set.
		load(offsetNumber), jump(unix.BPF_JGT, lastKnownCall, 0, 1), result(unknownCall),
	}
	for _, r := range rules {
		var body []unix.SockFilter
		for i, c := range r.when {
			pastResult := 2*(len(r.when)-i) - 1
			test := jump(c.test, c.value, 0, pastResult)
			if c.negated {
				test = jump(c.test, c.value, pastResult, 0)
			}
			body = append(body, load(c.offset), test)
		}
		body = append(body, result(r.action))
		if len(r.when) > 0 {
			body = append(body, load(offsetNumber))
		}
		for i, call := range r.calls {
			if others := len(r.calls) - 1 - i; others > 0 {
				program = append(program, jump(unix.BPF_JEQ, call, others, 0))
			} else {
				program = append(program, jump(unix.BPF_JEQ, call, 0, len(body)))
			}
		}
		program = append(program, body...)
	}
	return append(program, result(unix.SECCOMP_RET_ALLOW))
}

// installFilter binds this thread and its children. With listen it returns the descriptor that hears of askInit calls.
func installFilter(rules []rule, listen bool) (int, error) {
	program := compile(rules)
	var flags uintptr
	if listen {
		// Once init has picked a call up, only a fatal signal interrupts it.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return -1, fmt.Errorf("install the seccomp filter: %w", errno)
	}
	return int(listener), nil
}
