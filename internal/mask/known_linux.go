package mask

import (
	"sync/atomic"
	"syscall"
	"unsafe"
)

// mapBlocks allocates a large filter outside the heap, where the collector would allow as much again
// in garbage, and in huge pages, without which most probes also miss the processor's table of addresses.
func mapBlocks(count int) (blocks [][8]atomic.Uint64, release func()) {
	memory, err := syscall.Mmap(-1, 0, count*64, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return make([][8]atomic.Uint64, count), func() {}
	}
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // only advice
	return unsafe.Slice((*[8]atomic.Uint64)(unsafe.Pointer(&memory[0])), count), func() { _ = syscall.Munmap(memory) }
}
