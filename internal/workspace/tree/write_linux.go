package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Create makes a new file that only its owner can read.
func (t *Tree) Create(name string) (file *os.File, err error) {
	err = t.at("create", name, func(dir int, base string) error {
		fd, err := unix.Openat(dir, base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err == nil {
			file = os.NewFile(uintptr(fd), t.Path(name))
		}
		return err
	})
	return file, err
}

// Mkdir makes a folder that only its owner can enter.
func (t *Tree) Mkdir(name string) error {
	return t.at("make folder", name, func(dir int, base string) error { return unix.Mkdirat(dir, base, 0o700) })
}

// Symlink makes a link.
func (t *Tree) Symlink(target, name string) error {
	return t.at("make link", name, func(dir int, base string) error { return unix.Symlinkat(target, dir, base) })
}

// MakeWhiteout makes overlayfs's mark of a deletion.
func (t *Tree) MakeWhiteout(name string) error {
	return t.at("make whiteout", name, func(dir int, base string) error {
		return unix.Mknodat(dir, base, unix.S_IFCHR, 0)
	})
}

// HardLink gives the file source in from the further name name in t.
func (t *Tree) HardLink(from *Tree, source, name string) error {
	return from.at("link", source, func(sourceDir int, sourceBase string) error {
		return t.atParent(name, func(dir int, base string) error {
			return unix.Linkat(sourceDir, sourceBase, dir, base, 0)
		})
	})
}

// Rename gives name another last component, replacing what has it.
func (t *Tree) Rename(name, newBase string) error {
	return t.at("rename", name, func(dir int, base string) error { return unix.Renameat(dir, base, dir, newBase) })
}

// Move gives source the path name, which must be free.
func (t *Tree) Move(source, name string) error {
	return t.at("move", source, func(sourceDir int, sourceBase string) error {
		return t.atParent(name, func(dir int, base string) error {
			return unix.Renameat2(sourceDir, sourceBase, dir, base, unix.RENAME_NOREPLACE)
		})
	})
}

// MakeOpaque marks a folder as hiding the layers below it.
func (t *Tree) MakeOpaque(name string) error {
	return t.byHandle("mark", name, func(handle string) error { return unix.Setxattr(handle, Opaque, []byte("y"), 0) })
}

// SetAttributes gives a new file those of another. Setting an ACL changes the mode, so Chmod comes after it.
func (t *Tree) SetAttributes(name string, a Attributes) error {
	const acl = "system.posix_acl_access"
	return t.byHandle("set attributes of", name, func(handle string) error {
		if a.Extended[acl] == nil {
			_ = unix.Removexattr(handle, acl) // one that the folder handed down, if any
		}
		err := unix.Chown(handle, int(a.UID), int(a.GID))
		for attribute, value := range a.Extended {
			err = errors.Join(err, unix.Setxattr(handle, attribute, value, 0))
		}
		return err
	})
}

// OpenToRewrite empties a regular file, and opens it for writing.
func (t *Tree) OpenToRewrite(name string) (file *os.File, err error) {
	err = t.byHandle("write", name, func(handle string) (err error) {
		file, err = os.OpenFile(handle, os.O_WRONLY|os.O_TRUNC|unix.O_NONBLOCK, 0)
		return err
	})
	return file, err
}

// shareBlocks makes out a copy of in that takes no room, where the file system can.
func shareBlocks(out, in *os.File) bool {
	return unix.IoctlFileClone(int(out.Fd()), int(in.Fd())) == nil
}

// Remove removes anything but a folder that has entries. It is no error if nothing is there.
func (t *Tree) Remove(name string) error {
	err := t.at("remove", name, func(dir int, base string) error {
		err := unix.Unlinkat(dir, base, 0)
		if errors.Is(err, unix.EISDIR) {
			return unix.Unlinkat(dir, base, unix.AT_REMOVEDIR)
		}
		return err
	})
	if Missing(err) {
		return nil
	}
	return err
}

// Chmod sets the permission bits. A folder keeps its setgid and sticky bits.
func (t *Tree) Chmod(name string, perm uint32) error {
	return t.byHandle("set mode of", name, func(handle string) error {
		var st unix.Stat_t
		if err := unix.Stat(handle, &st); err != nil {
			return err
		}
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			return unix.Chmod(handle, perm&0o777|st.Mode&0o3000)
		}
		return unix.Chmod(handle, perm&0o777)
	})
}

// Chown sets the owner, of a link itself too.
func (t *Tree) Chown(name string, uid, gid uint32) error {
	return t.at("set owner of", name, func(dir int, base string) error {
		return unix.Fchownat(dir, base, int(uid), int(gid), unix.AT_SYMLINK_NOFOLLOW)
	})
}

// SetTime sets the time of last modification.
func (t *Tree) SetTime(name string, mtime int64) error {
	return t.at("set time of", name, func(dir int, base string) error {
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(mtime)}
		return unix.UtimesNanoAt(dir, base, times, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// Sync puts one file or folder on disk.
func (t *Tree) Sync(name string) error { return t.flush(name, unix.Fsync) }

// SyncAll puts the tree's whole file system on disk.
func (t *Tree) SyncAll() error { return t.flush(".", unix.Syncfs) }

func (t *Tree) flush(name string, flush func(fd int) error) error {
	return t.at("sync", name, func(dir int, base string) error {
		fd, err := openBeneath(dir, base, unix.O_RDONLY|unix.O_NONBLOCK)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return flush(fd)
	})
}

// RemoveAll removes dir and all below it, whatever the modes and however deep.
func RemoveAll(dir string) error {
	parent, err := Open(filepath.Dir(dir))
	if Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	r := remover{top: -1}
	if err := r.remove(parent.fd, filepath.Base(dir), 0); err != nil {
		return &fs.PathError{Op: "remove", Path: dir, Err: err}
	}
	return nil
}

// remover bounds its open descriptors by moving what lies too deep up to the top, for a later pass.
type remover struct{ top, moved int }

const maxRemoveDepth, maxRemovePasses = 64, 100

func (r *remover) remove(dir int, name string, depth int) error {
	if err := unix.Unlinkat(dir, name, 0); err == nil || Missing(err) {
		return nil
	} else if !errors.Is(err, unix.EISDIR) {
		return err
	}
	handle, err := openBeneath(dir, name, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(handle)
	if info, err := statAt(handle, "."); err == nil && info.Perm&0o700 != 0o700 {
		_ = unix.Chmod(procPath(handle), 0o700) // if it fails, so does the next step
	}
	switch depth {
	case 0:
		r.top = handle
	case maxRemoveDepth:
		for {
			r.moved++
			err := unix.Renameat(dir, name, r.top, ".deep-"+strconv.Itoa(r.moved))
			if !errors.Is(err, unix.ENOTEMPTY) && !errors.Is(err, unix.ENOTDIR) {
				return err
			}
		}
	}
	for passes := 0; ; passes++ {
		moved := r.moved
		if err := r.empty(handle, depth); err != nil {
			return err
		}
		err := unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
		if !errors.Is(err, unix.ENOTEMPTY) || r.moved == moved && passes >= maxRemovePasses {
			return err
		}
	}
}

func (r *remover) empty(handle, depth int) error {
	fd, err := openBeneath(handle, ".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	var names []string
	err = Folder{fd}.Names(func(name string, _ bool) bool { names = append(names, name); return true })
	unix.Close(fd)
	for _, name := range names {
		if err == nil {
			err = r.remove(handle, name, depth+1)
		}
	}
	return err
}
