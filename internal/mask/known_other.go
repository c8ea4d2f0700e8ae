//go:build !linux

package mask

import "sync/atomic"

func mapBlocks(count int) (blocks [][8]atomic.Uint64, release func()) {
	return make([][8]atomic.Uint64, count), func() {}
}
