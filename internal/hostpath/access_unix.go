//go:build unix

package hostpath

import "golang.org/x/sys/unix"

// CheckWritable says why this user can't write to a path.
func CheckWritable(path string) error { return unix.Access(path, unix.W_OK) }

// NoFollow is the flag with which opening a link fails.
const NoFollow = unix.O_NOFOLLOW
