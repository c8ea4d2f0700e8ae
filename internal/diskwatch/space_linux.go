package diskwatch

import "golang.org/x/sys/unix"

func spaceAt(path string) (space, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(path, &fs)
	return space{
		id: fs.Fsid.Val, size: int64(fs.Blocks) * fs.Bsize, free: int64(fs.Bavail) * fs.Bsize,
		inodes: int64(fs.Files), freeInodes: int64(fs.Ffree),
	}, err
}
