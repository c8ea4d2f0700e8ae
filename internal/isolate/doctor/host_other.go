//go:build !linux

package doctor

import "runtime"

func readHost() host { return host{os: runtime.GOOS} }

func probeCgroups() error { return nil }
