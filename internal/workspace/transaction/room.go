package transaction

import (
	"fmt"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Folders grow, git's locks come and go, and the state may be on the same disk.
const spareBytes, spareInodes = 64 << 10, 16

// CheckRoom refuses a transaction that the host's disk could not take whole. It gives no credit for
// what goes, as an open file or a snapshot of the disk may keep that.
func (l *Log) CheckRoom(backwards bool) error {
	hosts, store, closeAll, err := l.open()
	if err != nil {
		return err
	}
	defer closeAll()
	var sizes []int64
	for i, st := range l.Steps {
		node, content := st.New, newName(i)
		if backwards {
			node, content = st.Old, OldName(i)
		}
		if node.Kind != tree.Absent {
			info, _ := store.Stat(content) // folders and refs have no copy
			sizes = append(sizes, max(info.Size, 1))
		}
	}
	for _, host := range hosts {
		if lack := lackOfRoom(host, sizes); lack != "" {
			return fmt.Errorf("nothing was changed: %w for %s (%s); free some, and run the command again",
				syscall.ENOSPC, host.Path("."), lack)
		}
	}
	return nil
}

func lackOfRoom(host *tree.Tree, sizes []int64) string {
	block, freeBlocks, freeInodes := host.Room()
	needed, inodes := int64(spareBytes), int64(len(sizes)+spareInodes)
	for _, size := range sizes {
		needed += (size + block - 1) / block * block
	}
	switch {
	case len(sizes) == 0:
	case freeBlocks >= 0 && freeBlocks < needed/block:
		return fmt.Sprintf("%d KiB needed, %d free", needed>>10, freeBlocks*block>>10)
	case freeInodes >= 0 && freeInodes < inodes:
		return fmt.Sprintf("%d inodes needed, %d free", inodes, freeInodes)
	}
	return ""
}
