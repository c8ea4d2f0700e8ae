package mask

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Good pseudonyms look like the real thing, so Check can't tell them by sight. A receipt in each folder
// lists the files that Sandpit wrote there, as sha256sum would, and vouches for their content anywhere
// in the project. The state folder has a copy, for a file that leaves its project.
const (
	receiptName    = ".sandpit-masked"
	receiptHeading = "# version %d: files that sandpit masked or made up; `sandpit mask --check` passes them\n"
	receiptVersion = 2
	receiptsFolder = "receipts"
	// maxSearched bounds the entries of a project that are looked at for receipts.
	maxSearched = 200_000
)

// receipt is one line. Its version is that of the heading above it, and 0 if there is no such line.
type receipt struct {
	sum, name string
	version   int
	private   bool // only the state folder has it
}

func readReceipts(folder string) (all []receipt) {
	text, _ := textfile.Read(filepath.Join(folder, receiptName), 64<<20) // without one, nothing is vouched for
	version := 1
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); strings.HasPrefix(line, "#") {
			_, _ = fmt.Sscanf(line, "# version %d:", &version) // any other comment leaves it
		} else if len(line) >= 66 {
			all = append(all, receipt{sum: line[:64], name: line[66:], version: version})
		}
	}
	return all
}

// digests returns the hash of a file, and its hash without the carriage returns that git may have added.
func digests(path string) (sums [2]string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return sums, err
	}
	defer file.Close()
	exact, bare := sha256.New(), sha256.New()
	_, err = io.Copy(io.MultiWriter(exact, withoutReturns{bare}), file)
	return [2]string{fmt.Sprintf("%x", exact.Sum(nil)), fmt.Sprintf("%x", bare.Sum(nil))}, err
}

type withoutReturns struct{ io.Writer }

func (w withoutReturns) Write(data []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(data, []byte("\r"), nil))
	return len(data), err
}

// receipts looks for the receipts of a job's files.
type receipts struct {
	state    state.Dir
	projects map[string][]receipt
}

func (r *receipts) find(path string) (found receipt) {
	sums, err := digests(path)
	if err != nil {
		return found // reading it will say why
	}
	pick := func(all []receipt) bool {
		for _, each := range all {
			if slices.Contains(sums[:], each.sum) && each.version > found.version {
				found = each
			}
		}
		return found.version >= receiptVersion
	}
	if pick(readReceipts(filepath.Dir(path))) || pick(r.ofProject(projectOf(path))) || r.state == "" {
		return found
	}
	for _, sum := range sums {
		if _, err := os.Stat(r.state.Path(receiptsFolder, sum)); err == nil {
			return receipt{version: receiptVersion, private: true}
		}
	}
	return found
}

// projectOf returns the repository that a file is in, or else the working folder if that holds it, or "".
func projectOf(path string) string {
	path, _ = filepath.Abs(path)
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	if here, err := os.Getwd(); err == nil && here != filepath.Dir(here) && Within(path, here) {
		return here
	}
	return ""
}

func (r *receipts) ofProject(top string) []receipt {
	all, searched := r.projects[top]
	if searched || top == "" {
		return all
	}
	entries := 0
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, unreadable error) error { // which vouches for nothing
		switch entries++; {
		case entries > maxSearched:
			return fs.SkipAll
		case unreadable != nil, entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Name() == receiptName && entry.Type().IsRegular():
			all = append(all, readReceipts(filepath.Dir(path))...)
		}
		return nil
	})
	if r.projects == nil {
		r.projects = map[string][]receipt{}
	}
	r.projects[top] = all
	return all
}

// WriteReceipts records that files hold only pseudonyms, so that Check passes them until they change.
// home may be empty.
func WriteReceipts(home state.Dir, paths ...string) error {
	folders := map[string][]receipt{}
	for _, path := range paths {
		folder, name := filepath.Dir(path), strings.ReplaceAll(filepath.Base(path), "\n", " ")
		if folders[folder] == nil {
			folders[folder] = readReceipts(folder)
		}
		sum, err := digest(path)
		if err == nil && home != "" {
			err = errors.Join(os.MkdirAll(home.Path(receiptsFolder), 0o700),
				os.WriteFile(home.Path(receiptsFolder, sum), nil, 0o600))
		}
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(folders[folder], func(each receipt) bool { return each.name == name })
		folders[folder] = append(others, receipt{sum: sum, name: name, version: receiptVersion})
	}
	for folder, all := range folders {
		var text []byte
		for i, each := range all {
			if i == 0 || each.version != all[i-1].version {
				text = fmt.Appendf(text, receiptHeading, each.version)
			}
			text = fmt.Appendf(text, "%s  %s\n", each.sum, each.name)
		}
		if err := atomicfile.Write(filepath.Join(folder, receiptName), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
