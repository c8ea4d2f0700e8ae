package rehearsal

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

// draftFile keeps a recording in the sandbox's folder, out of the agent's sight, until the run ends.
const draftFile = "recording.jsonl"

// recorder records a run.
type recorder struct {
	*recording.Recorder
	draft *os.File
	name  string
	// dir is held from the start: the agent may be able to put a link in its place.
	dir *os.File
}

func (r *Rehearsal) startRecording() (err error) {
	made := &recorder{name: r.Record}
	if made.dir, err = openTarget(r.Record, r.live.Policy); err != nil {
		return fmt.Errorf("record to %s: %w", r.Record, err)
	}
	r.recorder = made
	if made.draft, err = os.OpenFile(filepath.Join(r.live.Dir(), draftFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC,
		0o600); err != nil {
		return err
	}
	made.Recorder, err = recording.NewRecorder(made.draft, r.live.SecretValues()...)
	return err
}

func (r *recorder) release() {
	r.dir.Close()
	r.draft.Close()
}

// openTarget finds out before the run whether its recording could be kept, and that nothing else would be lost.
func openTarget(name string, p policy.Policy) (*os.File, error) {
	if existing, err := os.Stat(name); err == nil {
		if !existing.Mode().IsRegular() {
			return nil, errors.New("it isn't a plain file; name one")
		}
		for _, from := range sourcesOf(p) {
			if played, err := os.Stat(string(from.replay)); err == nil && os.SameFile(existing, played) {
				return nil, errors.New("the policy replays that file; name another")
			}
		}
		if old, err := recording.Open(name); existing.Size() > 0 &&
			(err != nil || old.Format != recording.Native && old.Format != recording.HAR) {
			return nil, errors.New("it holds something other than a recording; name another file")
		}
	}
	if err := hostpath.CheckWritable(filepath.Dir(name) + "/"); err != nil {
		return nil, fmt.Errorf("%w; name a file in a folder that you can write", err)
	}
	return os.Open(filepath.Dir(name))
}

func (r *recorder) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Wrap(request.Host, next).ServeHTTP(w, request)
	})
}

// finish puts the whole recording in its place.
func (r *recorder) finish() error {
	target := fmt.Sprintf("/proc/self/fd/%d/%s", r.dir.Fd(), filepath.Base(r.name))
	err := r.Close()
	if err == nil {
		err = atomicfile.Stream(target, 0o600, r.copyTo)
	}
	if err != nil {
		return fmt.Errorf("write the recording %s: %w; what was recorded is in %s", r.name, err, r.draft.Name())
	}
	return os.Remove(r.draft.Name())
}

func (r *recorder) copyTo(out io.Writer) error {
	if strings.EqualFold(filepath.Ext(r.name), ".har") {
		whole, err := recording.Open(r.draft.Name())
		if err != nil {
			return err
		}
		return whole.WriteHAR(out)
	}
	_, err := r.draft.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(out, r.draft)
	}
	return err
}
