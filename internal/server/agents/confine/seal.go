package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// seal leaves in a folder nothing that leads out of it. Git's folders go, as their files can name
// others, and no trial sees them anyway.
func seal(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+string(filepath.Separator))
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			if err := os.RemoveAll(path); err != nil || !entry.IsDir() {
				return err
			}
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			return checkLink(root, name)
		case !entry.IsDir() && !entry.Type().IsRegular():
			return fmt.Errorf("%s is neither a file, a folder nor a link; leave it out of the archive", name)
		}
		return nil
	})
}

// checkLink allows a link to a file alone: past a link to a folder, .. means something else than it says.
func checkLink(root, name string) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Stat(name); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the link %s doesn't lead to a file in the archive; put what it stands for in its place, "+
			"as `tar -h` does", name)
	}
	return nil
}
