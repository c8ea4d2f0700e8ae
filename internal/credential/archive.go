package credential

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	// An archive that unpacks to more than these can't be searched, and so counts as a secret.
	maxUnpacked = 4 << 30
	maxNesting  = 4
	// othersFolders hold what an archive's maker published, such as the keys of its tests.
	othersFolders = "test tests testdata fixtures example examples demos doc docs node_modules site-packages vendor"
)

var errTooLarge = errors.New("the archive unpacks to too much")

// unpacker searches one file, and what that holds if it is a backup or the like.
type unpacker struct {
	depth    int
	unpacked int64
}

func (u *unpacker) search(name string, origin Origin, file io.Reader) (kind string, err error) {
	plain := plainName(name)
	extension := path.Ext(plain)
	if !oneOf(extension, ".gz .tgz .tar .zip") {
		return search(name, origin, file)
	}
	defer func() { u.depth-- }()
	if u.depth++; u.depth > maxNesting {
		return "an archive too deep to search", nil
	}
	switch extension {
	case ".tar":
		kind, err = u.searchTar(file)
	case ".zip":
		kind, err = u.searchZip(file)
	default:
		var in io.Reader
		if in, err = gzip.NewReader(file); err == nil {
			inner := strings.TrimSuffix(strings.Replace(plain, ".tgz", ".tar", 1), ".gz")
			kind, err = u.member(inner, in)
		}
	}
	if errors.Is(err, errTooLarge) {
		return "an archive too large to search", nil
	}
	// What can't be unpacked may not be an archive at all.
	if again, ok := file.(io.Seeker); ok && kind == "" && err != nil {
		if _, err := again.Seek(0, io.SeekStart); err != nil {
			return "", err
		}
		return search(name, origin, file)
	}
	return kind, nil
}

func (u *unpacker) member(name string, content io.Reader) (kind string, _ error) {
	isOthers := func(folder string) bool { return oneOf(folder, othersFolders) }
	if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), isOthers) {
		return "", nil
	} else if secretName(name) {
		return "its name", nil
	}
	return u.search(name, Tool, counted{content, u})
}

func (u *unpacker) searchTar(file io.Reader) (kind string, _ error) {
	for archive := tar.NewReader(file); kind == ""; {
		header, err := archive.Next()
		if err == nil && header.Typeflag == tar.TypeReg {
			kind, err = u.member(header.Name, archive)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
	}
	return kind, nil
}

// searchZip needs a file on disk, as a zip's list stands at its end.
func (u *unpacker) searchZip(file io.Reader) (kind string, _ error) {
	onDisk, ok := file.(interface {
		io.ReaderAt
		Stat() (fs.FileInfo, error)
	})
	if !ok {
		return search("", Tool, file)
	}
	info, err := onDisk.Stat()
	if err != nil {
		return "", err
	}
	archive, err := zip.NewReader(onDisk, info.Size())
	for i := 0; kind == "" && err == nil && i < len(archive.File); i++ {
		var content io.ReadCloser
		if entry := archive.File[i]; entry.Mode().IsRegular() {
			if content, err = entry.Open(); err == nil {
				kind, err = u.member(entry.Name, content)
				content.Close()
			}
		}
	}
	return kind, err
}

// counted reads against an unpacker's limit.
type counted struct {
	io.Reader
	by *unpacker
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.by.unpacked += int64(n); c.by.unpacked > maxUnpacked {
		return n, errTooLarge
	}
	return n, err
}
