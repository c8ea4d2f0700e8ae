package archive

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	maxPath  = 2048
	maxName  = 255
	maxDepth = 64
)

type entry struct {
	name     string
	mode     fs.FileMode
	size     int64
	modified time.Time
	target   string
	content  io.Reader
}

// folder is an archive's place on disk. Nothing is written through a link, and no name is used twice.
type folder struct {
	root   *os.Root
	limits Limits
	kinds  map[string]fs.FileMode
	size   int64
	seen   int
}

func refuse(name, why string) error {
	return refusal.Invalid.Errorf("the archive's entry %.200q %s", name, why)
}

func cleanName(raw string) (string, error) {
	if path.IsAbs(raw) || strings.Contains("/"+raw+"/", "/../") {
		return "", refuse(raw, "lies outside its folder; pack it from within the folder, as `tar -C FOLDER -cz .` does")
	}
	name := path.Clean(raw)
	parts := strings.Split(name, "/")
	for _, part := range parts {
		if len(part) > maxName || len(name) > maxPath || len(parts) > maxDepth || strings.ContainsRune(part, 0) {
			return "", refuse(raw, "has a name that is too long, too deep or holds a NUL character")
		}
	}
	return name, nil
}

func (f *folder) add(e entry) error {
	name, err := cleanName(e.name)
	if err != nil {
		return err
	}
	if f.seen++; f.seen > f.limits.Entries || e.size > f.limits.Bytes-f.size {
		return f.tooLarge()
	}
	if e.mode.IsDir() {
		return f.makeDir(name)
	}
	if _, taken := f.kinds[name]; taken {
		return refuse(e.name, "comes twice")
	}
	if err := f.makeDir(path.Dir(name)); err != nil {
		return err
	}
	f.kinds[name], f.size = e.mode.Type(), f.size+e.size
	switch e.mode.Type() {
	case 0:
		return f.addFile(name, e)
	case fs.ModeSymlink:
		return f.addLink(name, e.target)
	}
	return refuse(e.name, "is a device, pipe or socket; leave it out")
}

func (f *folder) makeDir(name string) error {
	if kind, known := f.kinds[name]; known && kind == fs.ModeDir {
		return nil
	} else if known {
		return refuse(name, "is used as a folder, but is a file or a link")
	}
	if err := f.makeDir(path.Dir(name)); err != nil {
		return err
	}
	if f.kinds[name] = fs.ModeDir; len(f.kinds) > f.limits.Entries+1 {
		return f.tooLarge()
	}
	return f.root.Mkdir(name, 0o755)
}

// addFile keeps only whether a file can be executed. Both readers hold content to the size that it claims.
func (f *folder) addFile(name string, e entry) error {
	mode := fs.FileMode(0o644)
	if e.mode&0o100 != 0 {
		mode = 0o755
	}
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(struct{ io.Writer }{file}, e.content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f.root.Chtimes(name, e.modified, e.modified)
}

// addLink allows .. only at a target's start, where it climbs real folders.
// After a name, it could climb out of another link.
func (f *folder) addLink(name, target string) error {
	dir, rest := path.Dir(name), target
	for dir != "." && (rest == ".." || strings.HasPrefix(rest, "../")) {
		dir, rest = path.Dir(dir), strings.TrimPrefix(rest[2:], "/")
	}
	if _, err := cleanName(rest); err != nil || target == "" {
		return refuse(name, "is a link that may lead outside its folder; leave it out, or pack what it points to")
	}
	return f.root.Symlink(target, name)
}

// addCopy stands in for a hard link.
func (f *folder) addCopy(name, of string) error {
	original, err := cleanName(of)
	if kind, known := f.kinds[original]; err != nil || !known || kind != 0 {
		return refuse(name, "is a hard link to something outside the archive")
	}
	file, err := f.root.Open(original)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return f.add(entry{name, info.Mode(), info.Size(), info.ModTime(), "", file})
}
