package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func statAt(dir int, name string) (Info, error) {
	var st unix.Statx_t
	lookup, flags := name, unix.AT_SYMLINK_NOFOLLOW
	if name == "." {
		lookup, flags = "", unix.AT_EMPTY_PATH
	}
	if err := unix.Statx(dir, lookup, flags, unix.STATX_BASIC_STATS, &st); err != nil {
		return Info{}, err
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	info := Info{
		Name: name, Kind: Special, Perm: uint32(st.Mode & 0o777), Size: int64(st.Size), Disk: int64(st.Blocks) * 512,
		Mtime: nanos(st.Mtime), Ctime: nanos(st.Ctime),
		Dev: unix.Mkdev(st.Dev_major, st.Dev_minor), Inode: st.Ino, UID: st.Uid, GID: st.Gid, Links: st.Nlink,
	}
	switch format := st.Mode & unix.S_IFMT; {
	case format == unix.S_IFREG:
		info.Kind = File
	case format == unix.S_IFDIR:
		info.Kind = Dir
	case format == unix.S_IFLNK:
		info.Kind = Link
	case format == unix.S_IFCHR && st.Rdev_major == 0 && st.Rdev_minor == 0:
		info.Kind = Whiteout
	}
	return info, nil
}

// Stat describes name. Where nothing is there, the kind is Absent and there is no error.
func (t *Tree) Stat(name string) (info Info, err error) {
	err = t.at("stat", name, func(dir int, base string) (err error) {
		info, err = statAt(dir, base)
		return err
	})
	if Missing(err) {
		return Info{}, nil
	}
	return info, err
}

// Folder is one that is open for listing.
type Folder struct{ fd int }

// Stat describes one of its entries, or with "." itself.
func (f Folder) Stat(name string) (Info, error) { return statAt(f.fd, name) }

// KeepsTimes reports whether its file system is sure to change a folder's ctime along with its entries.
func (f Folder) KeepsTimes() bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(f.fd, &fs) == nil &&
		(fs.Type == unix.EXT4_SUPER_MAGIC || fs.Type == unix.XFS_SUPER_MAGIC || fs.Type == unix.BTRFS_SUPER_MAGIC)
}

// InFolder calls do with a folder open.
func (t *Tree) InFolder(name string, do func(Folder) error) error {
	if !t.forced { // then the parent needn't be opened first
		fd, err := openBeneath(t.fd, name, unix.O_RDONLY|unix.O_DIRECTORY)
		if err == nil {
			defer unix.Close(fd)
			err = do(Folder{fd})
		}
		if err != nil {
			return &fs.PathError{Op: "list", Path: t.Path(name), Err: err}
		}
		return nil
	}
	return t.at("list", name, func(dir int, base string) error {
		fd, err := openBeneath(dir, base, unix.O_RDONLY|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return do(Folder{fd})
	})
}

// Names is as in Tree.
func (f Folder) Names(visit func(name string, isDir bool) bool) error {
	const lengthAt, typeAt, nameAt = 16, 18, 19 // in struct linux_dirent64
	var buffer [8192]byte
	for {
		n, err := unix.Getdents(f.fd, buffer[:])
		if n <= 0 {
			return err
		}
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name := string(rest[nameAt : nameAt+bytes.IndexByte(rest[nameAt:], 0)])
			isDir := rest[typeAt] == unix.DT_DIR
			if rest[typeAt] == unix.DT_UNKNOWN {
				info, _ := f.Stat(name)
				isDir = info.Kind == Dir
			}
			if name != "." && name != ".." && !visit(name, isDir) {
				return nil
			}
		}
	}
}

// OpenFile opens a regular file for reading, and refuses anything else without opening it.
func (t *Tree) OpenFile(name string) (file *os.File, err error) {
	err = t.at("open", name, func(dir int, base string) error {
		handle, err := openBeneath(dir, base, unix.O_PATH)
		if err != nil {
			return err
		}
		defer unix.Close(handle)
		if info, err := statAt(handle, "."); err != nil || info.Kind != File {
			return errors.Join(err, ErrNotRegular)
		}
		fd, err := unix.Open(procPath(handle), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			file = os.NewFile(uintptr(fd), t.Path(name))
		}
		return err
	})
	return file, err
}

// Readlink returns a link's target.
func (t *Tree) Readlink(name string) (target string, err error) {
	err = t.at("read link", name, func(dir int, base string) error {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(dir, base, buffer[:])
		target = string(buffer[:max(n, 0)])
		return err
	})
	return target, err
}

// HasAttribute reports whether a file or folder has an extended attribute.
func (t *Tree) HasAttribute(name, attribute string) (bool, error) {
	err := t.byHandle("read attribute of", name, func(handle string) error {
		_, err := unix.Getxattr(handle, attribute, nil)
		return err
	})
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) {
		return false, nil
	}
	return err == nil, err
}

// Attributes returns those of a file.
func (t *Tree) Attributes(name string) (a Attributes, err error) {
	err = t.byHandle("read attributes of", name, func(handle string) error {
		var st unix.Stat_t
		if err := unix.Stat(handle, &st); err != nil {
			return err
		}
		a = Attributes{Owner: Owner{st.Uid, st.Gid}}
		if size, _ := unix.Listxattr(handle, nil); size <= 0 {
			return nil
		}
		buffer := make([]byte, maxAttribute)
		n, err := unix.Listxattr(handle, buffer)
		a.Extended = map[string][]byte{}
		for attribute := range strings.SplitSeq(string(buffer[:max(n, 0)]), "\x00") {
			// These vouch for the content, or give it privileges, so they must not pass to other content.
			if attribute == "" || strings.HasPrefix(attribute, "security.") && attribute != "security.selinux" {
				continue
			}
			n, err := unix.Getxattr(handle, attribute, buffer)
			if err != nil {
				return err
			}
			a.Extended[attribute] = bytes.Clone(buffer[:n])
		}
		return err
	})
	return a, err
}

// maxAttribute is the kernel's limit for a value, and for the list of names.
const maxAttribute = 64 << 10

// nextData returns where a file next holds data, or io.EOF.
func nextData(file *os.File, offset int64) (int64, error) {
	data, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return 0, io.EOF
	}
	return data, err
}

// Room returns the size of a block on the tree's disk, and how many blocks and inodes are free. A disk that
// doesn't count them has -1.
func (t *Tree) Room() (block, blocks, inodes int64) {
	var disk unix.Statfs_t
	block, blocks, inodes = 1, -1, -1
	if unix.Fstatfs(t.fd, &disk) != nil {
		return block, blocks, inodes
	}
	if disk.Blocks > 0 {
		if block, blocks = max(disk.Frsize, 1), int64(disk.Bavail); os.Geteuid() == 0 {
			blocks = int64(disk.Bfree)
		}
	}
	if disk.Files > 0 {
		inodes = int64(disk.Ffree)
	}
	return block, blocks, inodes
}

// WhyNoOverlay says why the tree's file system can't hold an overlay's changes, or returns "".
func (t *Tree) WhyNoOverlay() string {
	var st unix.Statfs_t
	_ = unix.Fstatfs(t.fd, &st) // the attribute below is the real test
	kind := map[int64]string{
		unix.NFS_SUPER_MAGIC: "NFS", unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.FUSE_SUPER_MAGIC: "FUSE",
		unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs", unix.V9FS_MAGIC: "9p", unix.CIFS_SUPER_MAGIC: "SMB",
		unix.SMB2_SUPER_MAGIC: "SMB", unix.MSDOS_SUPER_MAGIC: "FAT", unix.EXFAT_SUPER_MAGIC: "FAT",
	}[st.Type]
	if kind != "" {
		return "is on " + kind + ", which can't hold an overlay's changes"
	} else if unix.Setxattr(t.path, "user.sandpit", nil, 0) != nil {
		return "is on a file system without extended attributes"
	}
	return ""
}

// byHandle calls do with a path that can lead only to name itself, which must not be a link.
func (t *Tree) byHandle(op, name string, do func(handle string) error) error {
	return t.at(op, name, func(dir int, base string) error {
		fd, err := openBeneath(dir, base, unix.O_PATH)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return do(procPath(fd))
	})
}
