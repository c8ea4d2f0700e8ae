package api

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// atPath is for an operation on the query's path, which is done inside the sandbox.
func atPath(handle func(c *call, inside files.Files, path string) error) func(*call) error {
	return inSandbox(func(c *call, s *fleet.Sandbox) error {
		path := c.r.URL.Query().Get("path")
		if path == "" || strings.ContainsRune(path, 0) {
			return refusal.Invalid.Errorf("name a path, as in ?path=src/main.py; the project is ?path=.")
		}
		switch err := handle(c, files.In(s.Exec), path); {
		case errors.Is(err, fs.ErrNotExist):
			return refusal.NotFound.Wrap(err)
		case errors.Is(err, syscall.EFBIG):
			return refusal.TooLarge.Wrap(err)
		case errors.Is(err, syscall.EINVAL):
			return refusal.Invalid.Wrap(err)
		default:
			return c.team.Tell(err)
		}
	})
}

func replyEntry(c *call) func(files.Entry, error) error {
	return func(entry files.Entry, err error) error {
		if err != nil {
			return err
		}
		return reply(c, http.StatusOK, entry)
	}
}

func replyContent(c *call, contentType string, content io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer content.Close()
	c.begin(http.StatusOK, contentType)
	_, err = io.Copy(c.w, content)
	return err
}

func readFile(c *call, inside files.Files, path string) error {
	content, _, err := inside.Open(c.r.Context(), path)
	return replyContent(c, "application/octet-stream", content, err)
}

func writeFile(c *call, inside files.Files, path string) error {
	mode, err := strconv.ParseUint(cmp.Or(c.r.URL.Query().Get("mode"), "0"), 8, 9)
	if err != nil {
		return refusal.Invalid.Errorf("mode is in octal, as in 755")
	}
	return replyEntry(c)(inside.Write(c.r.Context(), path, c.r.Body, fs.FileMode(mode)))
}

func removeFile(c *call, inside files.Files, path string) error {
	return c.done(inside.Remove(c.r.Context(), path))
}

func listFolder(c *call, inside files.Files, path string) error {
	const maxDepth = 64
	depth, err := c.number("depth", 1, maxDepth)
	if err != nil {
		return err
	} else if depth == 0 {
		entry, err := inside.Stat(c.r.Context(), path)
		return replyList(c, []files.Entry{entry}, err)
	}
	entries, err := inside.List(c.r.Context(), path, int(depth))
	return replyList(c, entries, err)
}

func makeFolder(c *call, inside files.Files, path string) error {
	return replyEntry(c)(inside.Mkdir(c.r.Context(), path))
}

func moveFile(c *call, inside files.Files, path string) error {
	to := c.r.URL.Query().Get("to")
	if to == "" || strings.ContainsRune(to, 0) {
		return refusal.Invalid.Errorf("name the new path, as in &to=src/new.py")
	}
	return replyEntry(c)(inside.Move(c.r.Context(), path, to))
}

func packFolder(c *call, inside files.Files, path string) error {
	content, err := inside.Pack(c.r.Context(), path)
	return replyContent(c, "application/x-tar", content, err)
}

func unpackArchive(c *call, inside files.Files, path string) error {
	terms, err := c.team.Terms()
	if err != nil {
		return err
	}
	room, err := terms.DiskLeft()
	if err != nil {
		return err
	}
	unpacked, err := inside.Unpack(c.r.Context(), path, c.r.Body, min(room, files.MaxBytes))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, unpacked)
}
