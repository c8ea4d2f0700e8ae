package helper

import "golang.org/x/sys/unix"

// Abandoned is closed when the caller of this process's helper has gone.
func Abandoned() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		for {
			if n, _ := unix.Poll([]unix.PollFd{{Fd: 1}}, -1); n > 0 {
				close(gone)
				return
			}
		}
	}()
	return gone
}
