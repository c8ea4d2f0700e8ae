package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/helper"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Serve is the main function of Mode.
func Serve(args []string) { helper.Job(serve).Serve(args) }

// serve runs inside the sandbox, as do the functions that it calls.
func serve(args []string, in io.Reader, out io.Writer) (err error) {
	args = append(args, "", "", "")
	operation, path, detail := args[0], absolute(args[1]), args[2]
	number, _ := strconv.ParseInt(detail, 10, 64)
	switch operation {
	case "list":
		return list(path, int(number), out)
	case "read":
		return read(path, out)
	case "pack":
		return pack(path, out)
	case "unpack":
		return unpack(path, in, number, out)
	case "watch":
		return watch(path, detail == "true", out)
	case "remove":
		if _, err = os.Lstat(path); err == nil {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return err
		}
		return helper.Send(out, Entry{})
	case "write":
		mode, _ := strconv.ParseUint(detail, 8, 32)
		err = write(path, in, fs.FileMode(mode))
	case "mkdir":
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = os.Mkdir(path, 0o755)
		}
	case "move":
		err = move(path, absolute(detail))
		path = absolute(detail)
	}
	if err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return helper.Send(out, names{}.describe(path, info))
}

func absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = os.Getenv("HOME") + path[1:]
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(os.Getenv("PWD"), path)
	}
	return filepath.Clean(path)
}

// names remembers the owners and groups that were looked up.
type names map[[2]uint32][2]string

func (n names) describe(path string, info fs.FileInfo) Entry {
	entry := Entry{
		Name: filepath.Base(path), Path: path, Type: Special, Size: info.Size(), Mode: info.Mode().Perm(),
		Modified: info.ModTime().UTC(),
	}
	switch info.Mode().Type() {
	case 0:
		entry.Type = File
	case fs.ModeDir:
		entry.Type = Folder
	case fs.ModeSymlink:
		entry.Type = Link
		entry.Target, _ = os.Readlink(path) // it may have just gone
	}
	stat := info.Sys().(*syscall.Stat_t)
	ids := [2]uint32{stat.Uid, stat.Gid}
	known, ok := n[ids]
	if !ok {
		known = [2]string{strconv.Itoa(int(stat.Uid)), strconv.Itoa(int(stat.Gid))}
		if owner, err := user.LookupId(known[0]); err == nil {
			known[0] = owner.Username
		}
		if group, err := user.LookupGroupId(known[1]); err == nil {
			known[1] = group.Name
		}
		n[ids] = known
	}
	entry.Owner, entry.Group = known[0], known[1]
	return entry
}

// sendFolder tells the caller that path is a folder, or a link to one.
func sendFolder(path string, out io.Writer) error {
	info, err := os.Stat(path + "/")
	if err != nil {
		return err
	}
	return helper.Send(out, names{}.describe(path, info))
}

func tooMany(what string) error {
	return helper.Fail(unix.EFBIG, "%s has more than the limit of %d entries; take a part of it at a time",
		what, MaxEntries)
}

func tooLarge(what string, limit int64) error {
	return helper.Fail(unix.EFBIG, "%s is larger than the limit of %s", what, textfile.Size(limit))
}

func list(top string, depth int, out io.Writer) error {
	entries, owners := []Entry{}, names{}
	top = strings.TrimSuffix(top, "/") + "/" // which follows a link, and refuses a file
	err := filepath.WalkDir(top, func(path string, found fs.DirEntry, err error) error {
		if path == top {
			return err
		} else if err != nil { // a folder that the agent can't enter is listed, and not its content
			return fs.SkipDir
		} else if len(entries) == MaxEntries {
			return tooMany(top)
		}
		if info, err := found.Info(); err == nil {
			entries = append(entries, owners.describe(path, info))
		}
		if found.IsDir() && strings.Count(path[len(top):], "/")+1 >= depth {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return err
	}
	return helper.Send(out, entries)
}

func checkPlain(path string, info fs.FileInfo) error {
	if info.IsDir() {
		return helper.Fail(unix.EISDIR, "%s is a folder", path)
	} else if !info.Mode().IsRegular() {
		return helper.Fail(unix.EINVAL, "%s is a pipe, socket or device; use it from a command", path)
	}
	return nil
}

// openPlain doesn't wait for the other end of a pipe.
func openPlain(path string, flags int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if errors.Is(err, unix.ENXIO) {
		if info, err := os.Stat(path); err == nil {
			return nil, nil, checkPlain(path, info)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = checkPlain(path, info)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func read(path string, out io.Writer) error {
	file, info, err := openPlain(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > MaxBytes {
		return tooLarge(path, MaxBytes)
	}
	if err := helper.Send(out, names{}.describe(path, info)); err != nil {
		return err
	}
	return copyBounded(out, file, path)
}

func copyBounded(to io.Writer, from io.Reader, path string) error {
	n, err := io.Copy(to, io.LimitReader(from, MaxBytes+1))
	if n > MaxBytes {
		return tooLarge(path, MaxBytes)
	}
	return err
}
