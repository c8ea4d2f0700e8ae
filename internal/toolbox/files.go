package toolbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/helper/files"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

const (
	maxImage = 4 << 20
	// fileTimeout ends an operation that a process in the sandbox has stopped.
	fileTimeout = 2 * time.Minute
	// maxSnapshots bounds the disk that a client can take with copies.
	maxSnapshots = 100
)

type readArgs struct {
	Path   string `json:"path"`
	Offset uint32 `json:"offset"`
}

// block is a piece of a tool's result.
type block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	Data     []byte  `json:"data,omitempty"`
	MimeType string  `json:"mimeType,omitempty"`
}

func (b *Box) readFile(ctx context.Context, args readArgs) (jv.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	content, entry, err := files.In(b.exec).Open(ctx, args.Path)
	if err != nil {
		return jv.Value{}, err
	}
	defer content.Close()
	if _, err := io.CopyN(io.Discard, content, int64(args.Offset)); errors.Is(err, io.EOF) {
		return jv.Value{}, fmt.Errorf("%s has only %d bytes", entry.Path, entry.Size)
	}
	data, err := io.ReadAll(io.LimitReader(content, maxImage+1))
	return jv.NewObject(jv.Field("content", asValue(present(data, int(args.Offset), entry.Size)))), err
}

// present puts data, which starts at offset in its file, in a form that a model can read.
func present(data []byte, offset int, size int64) []block {
	kind := http.DetectContentType(data)
	if offset == 0 && len(data) <= maxImage &&
		slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return []block{{Type: "image", Data: data, MimeType: kind}}
	}
	n := min(len(data), maxText)
	for n < len(data) && n > maxText-utf8.UTFMax && !utf8.RuneStart(data[n]) {
		n--
	}
	texts := []string{string(data[:n])}
	if !utf8.Valid(data[:n]) {
		texts = []string{base64.StdEncoding.EncodeToString(data[:n]), "[That is base64, as the file isn't UTF-8 text.]"}
	}
	if n < len(data) {
		texts = append(texts, fmt.Sprintf("[The file has %d bytes. For more, use offset %d.]", size, offset+n))
	}
	var blocks []block
	for _, text := range texts {
		blocks = append(blocks, block{Type: "text", Text: &text})
	}
	return blocks
}

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Base64  bool   `json:"base64"`
}

func (b *Box) writeFile(ctx context.Context, args writeArgs) (jv.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	var content io.Reader = strings.NewReader(args.Content)
	if args.Base64 {
		content = base64.NewDecoder(base64.StdEncoding, content)
	}
	entry, err := files.In(b.exec).Write(ctx, args.Path, content, 0)
	return said("wrote %s", entry.Path), err
}

type listArgs struct {
	Path  string `json:"path"`
	Depth int    `json:"depth"`
}

func (b *Box) listFiles(ctx context.Context, args listArgs) (jv.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	entries, err := files.In(b.exec).List(ctx, cmp.Or(args.Path, "."), args.Depth)
	var listing ends
	for _, entry := range entries {
		switch path := b.fromProject(entry.Path); entry.Type {
		case files.Folder:
			fmt.Fprintf(&listing, "%s/\n", path)
		case files.Link:
			fmt.Fprintf(&listing, "%s -> %s\n", path, entry.Target)
		default:
			fmt.Fprintf(&listing, "%s\t%d\n", path, entry.Size)
		}
	}
	return said("%s", cmp.Or(listing.String(), "the folder is empty")), err
}

func (b *Box) fromProject(path string) string {
	return strings.TrimPrefix(filepath.Clean(path), b.Sandbox.Project+"/")
}

type diffArgs struct {
	Paths []string `json:"paths"`
	Stat  bool     `json:"stat"`
}

func (b *Box) diff(_ context.Context, args diffArgs) (jv.Value, error) {
	for i, path := range args.Paths {
		args.Paths[i] = b.fromProject(path)
	}
	var patch ends
	err := b.Diff(&patch, args.Paths, args.Stat)
	return said("%s", cmp.Or(patch.String(), "no changes")), err
}

type labelArgs struct {
	Label string `json:"label"`
}

func (b *Box) snapshot(_ context.Context, args labelArgs) (jv.Value, error) {
	if taken, err := b.Sandbox.Snapshots(); err != nil || len(taken) >= maxSnapshots {
		return jv.Value{}, cmp.Or(err, fmt.Errorf("the sandbox has the limit of %d snapshots", maxSnapshots))
	}
	return said("took snapshot %s", args.Label), b.Sandbox.Snapshot(args.Label)
}

func (b *Box) restore(_ context.Context, args labelArgs) (jv.Value, error) {
	return said("back at snapshot %s", args.Label), b.restoreTo(args.Label)
}
