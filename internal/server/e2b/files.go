package e2b

import (
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	// maxUploads limits the files of one request.
	maxUploads = 1000
	// maxUnwanted is how much of a refused upload is still read: a client that can't finish sending misses the reason.
	maxUnwanted = 32 << 20
)

type entryInfo struct {
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Path        string    `json:"path"`
	Size        int64     `json:"size,string"`
	Mode        uint32    `json:"mode"`
	Permissions string    `json:"permissions"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Modified    time.Time `json:"modifiedTime"`
	Target      string    `json:"symlinkTarget,omitempty"`
}

func infoFor(e files.Entry) entryInfo {
	kind, mode := "FILE", e.Mode
	switch e.Type {
	case files.Folder:
		kind, mode = "DIRECTORY", mode|fs.ModeDir
	case files.Link:
		kind, mode = "SYMLINK", mode|fs.ModeSymlink
	case files.Special:
		kind = "UNSPECIFIED"
	case files.File:
	}
	return entryInfo{
		e.Name, "FILE_TYPE_" + kind, e.Path, e.Size, uint32(e.Mode), mode.String(), e.Owner, e.Group,
		e.Modified, e.Target,
	}
}

type pathRequest struct {
	Path         string `json:"path"`
	Depth        int    `json:"depth"`
	Source       string `json:"source"`
	Destination  string `json:"destination"`
	Recursive    bool   `json:"recursive"`
	IncludeEntry bool   `json:"includeEntry"`
}

func (c *call) files() files.Files { return files.In(c.sandbox.Exec) }

func (c *call) replyEntry(entry files.Entry, err error) error {
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, map[string]entryInfo{"entry": infoFor(entry)})
}

func stat(c *call, r pathRequest) error {
	return c.replyEntry(c.files().Stat(c.r.Context(), inHome(r.Path)))
}

func makeDir(c *call, r pathRequest) error {
	return c.replyEntry(c.files().Mkdir(c.r.Context(), inHome(r.Path)))
}

func move(c *call, r pathRequest) error {
	return c.replyEntry(c.files().Move(c.r.Context(), inHome(r.Source), inHome(r.Destination)))
}

func remove(c *call, r pathRequest) error {
	if r.Path == "" {
		return refusal.Invalid.Errorf("name a path to remove")
	}
	if err := c.files().Remove(c.r.Context(), inHome(r.Path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.done()
}

func listDir(c *call, r pathRequest) error {
	entries, err := c.files().List(c.r.Context(), inHome(r.Path), r.Depth)
	if err != nil {
		return err
	}
	list := []entryInfo{}
	for _, entry := range entries {
		list = append(list, infoFor(entry))
	}
	return reply(c, http.StatusOK, map[string][]entryInfo{"entries": list})
}

type (
	watchMessage struct {
		Start  *struct{}  `json:"start,omitempty"`
		Change *fileEvent `json:"filesystem,omitempty"`
	}
	fileEvent struct {
		Name  string     `json:"name"`
		Type  string     `json:"type"`
		Entry *entryInfo `json:"entry,omitempty"`
	}
)

func (watchMessage) keepAlive() string { return `{"keepalive":{}}` }

func watchDir(s *stream, r pathRequest) error {
	watch, err := s.files().Watch(s.ctx, inHome(r.Path), r.Recursive)
	if err != nil {
		return err
	}
	defer watch.Close()
	for message := (watchMessage{Start: &struct{}{}}); ; {
		if err := s.send(message); err != nil {
			return err
		}
		event, err := watch.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		message = watchMessage{Change: &fileEvent{
			Name: event.Name, Type: "EVENT_TYPE_" + strings.ToUpper(string(event.Change)),
		}}
		if r.IncludeEntry && event.Entry != nil {
			message.Change.Entry = new(infoFor(*event.Entry))
		}
	}
}

func download(c *call) error {
	content, _, err := c.files().Open(c.r.Context(), inHome(c.r.URL.Query().Get("path")))
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(c.w, content); err != nil {
		panic(http.ErrAbortHandler) // so that the client doesn't take a part for the whole
	}
	return nil
}

type written struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Path string `json:"path"`
}

// uploaded makes a body's failures the caller's own.
type uploaded struct{ io.Reader }

func (u uploaded) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err == io.EOF { //nolint:errorlint // a wrapped one is a body that broke off
		return n, err
	}
	return n, refusal.Invalid.Wrap(err)
}

func upload(c *call) (err error) {
	for name := range c.r.Header {
		if strings.HasPrefix(name, "X-Metadata-") {
			return unsupported("metadata on files", "leave it out")
		}
	}
	if c.r.ContentLength > files.MaxBytes {
		return &http.MaxBytesError{Limit: files.MaxBytes}
	}
	body := http.MaxBytesReader(c.w, c.r.Body, files.MaxBytes)
	if c.r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return refusal.Invalid.Wrap(err)
		}
		body = http.MaxBytesReader(c.w, body, files.MaxBytes)
	}
	all := []written{}
	write := func(path string, content io.Reader) error {
		if len(all) == maxUploads {
			return refusal.TooLarge.Errorf("one request writes at most %d files", maxUploads)
		}
		entry, err := c.files().Write(c.r.Context(), inHome(path), uploaded{content}, 0)
		all = append(all, written{entry.Name, "file", entry.Path})
		return err
	}
	if kind, details, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		err = eachPart(multipart.NewReader(body, details["boundary"]), c.r.URL.Query().Get("path"), write)
	} else {
		err = write(c.r.URL.Query().Get("path"), body)
	}
	if err != nil {
		_, _ = io.CopyN(io.Discard, c.r.Body, maxUnwanted)
		return err
	}
	return reply(c, http.StatusOK, all)
}

// eachPart takes each path from its part, unless the request has one.
func eachPart(form *multipart.Reader, path string, write func(string, io.Reader) error) error {
	for {
		part, err := form.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a form that broke off
			return nil
		} else if err != nil {
			return refusal.Invalid.Wrap(err)
		}
		name := path
		if name == "" { // part.FileName would drop the folders
			_, details, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
			name = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r").Replace(details["filename"])
		}
		if err := write(name, part); err != nil {
			return err
		}
	}
}
