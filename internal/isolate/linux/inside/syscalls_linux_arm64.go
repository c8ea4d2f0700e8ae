package inside

import "golang.org/x/sys/unix"

const (
	nativeABI = unix.AUDIT_ARCH_AARCH64
	vforkCall = unix.SYS_CLONE
)

// arm64 has none of the older forms of the calls that take a path.

func legacySetIDRefusals() []rule { return nil }

func legacyWatchedCalls() []watchedCall { return nil }
