package gitfmt

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxObject bounds an object that is only hashed, and MaxInMemory one that is held.
	maxObject   = 4 << 30
	MaxInMemory = 512 << 20
	// maxMetadata bounds a commit, tag or tree.
	maxMetadata = 16 << 20
	// maxTreeBytes bounds the trees that one store walks, since a few small ones can spell billions of paths.
	maxTreeBytes = 1 << 30
)

// Object is one of git's. Its kind is "blob", "tree", "commit" or "tag".
type Object struct {
	Kind    string
	Content []byte
}

// ID names an object.
func (f Format) ID(o Object) ID {
	id, _ := f.hashObject(o.Kind, int64(len(o.Content)), bytes.NewReader(o.Content))
	return id
}

// BlobID names a file's content.
func (f Format) BlobID(content []byte) ID { return f.ID(Object{"blob", content}) }

// Loose returns the object as a file of its own.
func (o Object) Loose() []byte {
	var out bytes.Buffer
	deflate, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	fmt.Fprintf(deflate, "%s %d\x00", o.Kind, len(o.Content))
	_, _ = deflate.Write(o.Content) // a buffer can't fail
	deflate.Close()
	return out.Bytes()
}

// LoosePath is where that file lies in the objects folder.
func (id ID) LoosePath() string { return string(id[:2] + "/" + id[2:]) }

func (f Format) hashObject(kind string, size int64, content io.Reader) (ID, error) {
	if size > maxObject {
		return "", errors.New("an object is larger than 4 GiB")
	}
	sum := f.newHash()
	fmt.Fprintf(sum, "%s %d\x00", kind, size)
	n, err := io.Copy(sum, io.LimitReader(content, size+1))
	if err == nil && n != size {
		err = errors.New("an object is not of the size that it states")
	}
	return idOf(sum.Sum(nil)), err
}

func openLoose(file io.Reader) (kind string, size int64, content io.Reader, err error) {
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return "", 0, nil, err
	}
	in := bufio.NewReaderSize(inflated, 64)
	header, err := in.ReadSlice(0)
	kind, digits, _ := strings.Cut(strings.TrimSuffix(string(header), "\x00"), " ")
	size, _ = strconv.ParseInt(digits, 10, 64)
	if err != nil || !validKind(kind) || size < 0 || strconv.FormatInt(size, 10) != digits {
		return "", 0, nil, errors.New("an object has a bad header")
	}
	return kind, size, in, nil
}

// VerifyLoose checks a loose object against its name.
func (f Format) VerifyLoose(file io.Reader, name ID) error {
	in := bufio.NewReader(file)
	kind, size, content, err := openLoose(in)
	if err == nil {
		err = f.verify(name, kind, size, content)
	}
	if _, end := in.ReadByte(); err == nil && end == nil {
		return errors.New("there are stray bytes at its end")
	}
	return err
}

// verify checks an object against its name, and against the rules of `git fsck`.
func (f Format) verify(name ID, kind string, size int64, content io.Reader) error {
	if kind != "blob" {
		whole, err := readExactly(content, size, MaxInMemory)
		if err == nil {
			_, err = f.Links(Object{kind, whole})
		}
		if content = bytes.NewReader(whole); err != nil {
			return err
		}
	}
	id, err := f.hashObject(kind, size, content)
	if err == nil && id != name {
		err = errors.New("its content doesn't match its name")
	}
	return err
}

// ErrTooLarge reports an object that wasn't read because of its size.
var ErrTooLarge = errors.New("past the limit")

func tooLarge(size, limit int64) error {
	return fmt.Errorf("an object of %d bytes is %w of %d", size, ErrTooLarge, limit)
}

func readExactly(in io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, tooLarge(size, limit)
	}
	content, err := io.ReadAll(io.LimitReader(in, size+1))
	if err == nil && int64(len(content)) != size {
		err = errors.New("an object is not of the size that it states")
	}
	return content, err
}
