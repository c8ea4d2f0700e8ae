package files_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/helper"
	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/sandbox/sandboxtest"
)

type rig struct {
	*testing.T
	files.Files
	live *sandbox.Live
	ctx  context.Context
}

func newRig(t *testing.T, policy string) rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	live := sandboxtest.Start(t, sandboxtest.SystemPath, policy, map[string]string{"a.txt": "host", ".env": "TOKEN=decoy"})
	return rig{t, files.In(live.Exec), live, ctx}
}

func (r rig) sh(script string) string {
	r.Helper()
	var out bytes.Buffer
	process, err := r.live.ExecWith(sandbox.Command{Args: []string{"sh", "-ec", script}}, isolate.Streams{Stdout: &out})
	r.is(err, nil)
	if process.WaitForOutput(); <-process.Exited != 0 {
		r.Fatalf("%s: %s", script, &out)
	}
	return strings.TrimSpace(out.String())
}

func (r rig) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
}

func (r rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Fatalf("got %.200q, want %.200q", got, want)
	}
}

func (r rig) read(path string) (string, error) {
	content, _, err := r.Open(r.ctx, path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return string(data), err
}

func (r rig) holds(path, want string) {
	r.Helper()
	got, err := r.read(path)
	r.is(err, nil)
	r.equal(got, want)
}

func (r rig) write(path, content string) error {
	return failure(r.Write(r.ctx, path, strings.NewReader(content), 0))
}

func failure[T any](_ T, err error) error { return err }

func TestEverydayOperationsNeedNoOtherProgram(t *testing.T) {
	r := newRig(t, "commands: [true]")
	large := strings.Repeat("\x00\xff large\n", 300_000)
	for path, content := range map[string]string{"new/deep/-b c\n": large, "a.txt": "staged", "~/empty": "", "/tmp/t": "t"} {
		r.is(r.write(path, content), nil)
		r.holds(path, content)
	}
	onHost, _ := os.ReadFile(filepath.Join(r.live.Project, "a.txt"))
	r.equal(string(onHost), "host")
	r.is(failure(r.Mkdir(r.ctx, "made/inner")), nil)
	r.is(failure(r.Mkdir(r.ctx, "made/inner")), os.ErrExist)
	r.is(failure(r.Move(r.ctx, "new", "~/across/new")), nil)
	r.holds("/home/user/across/new/deep/-b c\n", large)
	r.is(failure(r.Move(r.ctx, "/tmp/t", "made/inner/t")), nil)
	for depth, want := range map[int]string{1: "a.txt file, made folder, ", 3: "a.txt file, made folder, inner folder, t file, "} {
		entries, err := r.List(r.ctx, ".", depth)
		r.is(err, nil)
		var got string
		for _, entry := range entries {
			got += fmt.Sprintf("%s %s, ", entry.Name, entry.Type)
		}
		r.equal(got, want)
	}
	entry, err := r.Stat(r.ctx, "a.txt")
	r.equal(fmt.Sprint(entry.Size, entry.Mode, " ", entry.Owner, err), "6 -rw-r--r-- user<nil>")
	r.is(r.Remove(r.ctx, "made"), nil)
	r.is(r.Remove(r.ctx, "made"), os.ErrNotExist)
	r.is(failure(r.List(r.ctx, "a.txt", 1)), unix.ENOTDIR)
	r.is(failure(r.Stat(r.ctx, "a\x00")), unix.EINVAL)
}

func TestOperationsHaveOnlyTheAgentsViewAndRights(t *testing.T) {
	r := newRig(t, "")
	decoy := filepath.Join(t.TempDir(), "decoy")
	r.is(os.WriteFile(decoy, []byte("decoy"), 0o666), nil)
	r.sh("ln -s " + decoy + " out; ln -s a.txt in; mkfifo pipe; truncate -s 2G /tmp/huge; echo x > fixed; chmod 444 fixed; chmod 755 a.txt")
	for path, want := range map[string]error{
		".env": os.ErrNotExist, decoy: os.ErrNotExist, "out": os.ErrNotExist, "pipe": unix.EINVAL, "/dev/zero": unix.EINVAL, "/tmp/huge": unix.EFBIG, ".": unix.EISDIR,
	} {
		r.is(failure(r.read(path)), want)
	}
	for path, want := range map[string]error{"/usr/x": unix.EROFS, "fixed": os.ErrPermission, "pipe": unix.EINVAL, "/dev/null": unix.EINVAL, "in": nil} {
		r.is(r.write(path, "through"), want)
	}
	r.equal(r.sh("readlink in; stat -c %a a.txt; cat a.txt"), "a.txt\n755\nthrough")
	r.is(failure(r.Pack(r.ctx, "/tmp")), unix.EFBIG)
}

func TestAWriteThatBreaksOffChangesNothing(t *testing.T) {
	r := newRig(t, "")
	broken := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(io.ErrUnexpectedEOF))
	r.is(failure(r.Write(r.ctx, "a.txt", broken, 0)), io.ErrUnexpectedEOF)
	r.equal(r.sh("ls -A; cat a.txt"), "a.txt\nhost")

	r.is(r.write("large", strings.Repeat("x", 8<<20)), nil)
	content, _, err := r.Open(r.ctx, "large")
	r.is(err, nil)
	r.live.End()
	r.is(failure(io.ReadAll(content)), helper.ErrCut)
}

func archive(headers ...tar.Header) io.Reader {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, header := range append([]tar.Header{{Name: "first", Size: 1}}, headers...) {
		_ = w.WriteHeader(&header)
		_, _ = w.Write(make([]byte, header.Size))
	}
	w.Close()
	zipped.Close()
	return &packed
}

func TestArchives(t *testing.T) {
	r := newRig(t, "")
	r.sh("mkdir -p src/sub/empty to/sub; echo one > src/sub/run; chmod 755 src/sub/run; ln -s sub/run src/link; mkfifo src/pipe; echo kept > to/sub/kept")
	packed, err := r.Pack(r.ctx, "src")
	r.is(err, nil)
	defer packed.Close()
	r.is(failure(r.Unpack(r.ctx, "to", packed, 1<<20)), nil)
	const want = "link\nsub\nsub/empty\nsub/kept\nsub/run"
	listing := func() string { return r.sh("find to -mindepth 1 -printf '%P\\n' | sort") }
	r.equal(listing(), want)
	r.equal(r.sh("cat to/link; stat -c %a to/sub/run"), "one\n755")
	for reason, bad := range map[string]io.Reader{
		`"../up" leads outside`:    archive(tar.Header{Name: "../up"}),
		`"/tmp/abs" leads outside`: archive(tar.Header{Name: "/tmp/abs"}),
		`"l" leads outside`:        archive(tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "../.."}),
		"escapes":                  archive(tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "../../a.txt"}),
		"a pipe or a device":       archive(tar.Header{Name: "p", Typeflag: tar.TypeFifo}),
		"larger than the limit":    archive(tar.Header{Name: "big", Size: 2 << 20}),
		"a folder in only one":     archive(tar.Header{Name: "sub"}),
		"unexpected EOF":           io.LimitReader(archive(), 40),
		"isn't a whole tar":        strings.NewReader(strings.Repeat("PK", 999)),
	} {
		if _, err := r.Unpack(r.ctx, "to", bad, 1<<20); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %s", err, reason)
		}
	}
	r.equal(listing(), want)
	r.is(failure(r.Unpack(r.ctx, "to", archive(), 1<<20)), nil)
	r.holds("to/first", "\x00")
}

func TestWatch(t *testing.T) {
	r := newRig(t, "")
	r.is(failure(r.Watch(r.ctx, "a.txt", false)), unix.ENOTDIR)
	r.sh("mkdir -p w/old")
	watch, err := r.Watch(r.ctx, "w", true)
	r.is(err, nil)
	defer watch.Close()
	hears := func(events ...string) {
		t.Helper()
		for _, want := range events {
			event, err := watch.Next()
			r.is(err, nil)
			r.equal(fmt.Sprint(event.Change, " ", event.Name), want)
		}
	}
	r.is(r.write("w/old/f", "1"), nil)
	r.is(r.write("w/old/f", "2"), nil)
	hears("create old/f", "write old/f", "write old/f")
	r.sh("mv w/old w/new")
	hears("rename old", "create new", "create new/f")
	r.sh("echo 3 >> w/new/f; chmod 600 w/new/f; rm -r w")
	hears("write new/f", "chmod new/f", "remove new/f", "remove new")
	r.is(failure(watch.Next()), io.EOF)
}
