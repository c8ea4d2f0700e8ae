package result

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// The files in a run's folder.
const (
	RunFile    = "run.json"
	TrialsFile = "trials.jsonl"
)

const (
	// MaxSize limits run.json, and one line of trials.jsonl.
	MaxSize = 64 << 20
	// MaxTrials limits a plan.
	MaxTrials = 10_000_000
)

// ErrNotFound is a run that isn't there.
var ErrNotFound = errors.New("no such run")

func suiteDir(home state.Dir, suite string) string {
	return home.Path("runs", strings.TrimPrefix(Hash(suite), "sha256:")[:24])
}

// Open reads the run in a folder, which may lie anywhere.
func Open(dir string) (*Run, error) {
	path := filepath.Join(dir, RunFile)
	text, err := textfile.Read(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s has no %s", ErrNotFound, dir, RunFile)
	} else if err != nil {
		return nil, err
	}
	run := &Run{Dir: dir}
	if err := json.Unmarshal(text, run); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if !Readable(run.Version) {
		return nil, fmt.Errorf("%s has format version %d; use the Sandpit that wrote it", path, run.Version)
	}
	return run, nil
}

// List returns the runs of a suite, given as Run.Suite, or of all suites if it is "". The newest is
// first. With an error, it still returns those that it could open.
func List(home state.Dir, suite string) (runs []*Run, err error) {
	for _, dir := range Dirs(home, suite) {
		if run, failure := Open(dir); failure == nil {
			runs = append(runs, run)
		} else if !errors.Is(failure, ErrNotFound) { // being made
			err = errors.Join(err, failure)
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int { return cmp.Or(b.rank().Compare(a.rank()), cmp.Compare(b.ID, a.ID)) })
	return runs, err
}

// Dirs returns the folders that List reads. Each is named by its run's ID.
func Dirs(home state.Dir, suite string) (dirs []string) {
	if suite != "" {
		return folders(suiteDir(home, suite))
	}
	for _, parent := range folders(home.Path("runs")) {
		dirs = append(dirs, folders(parent)...)
	}
	return dirs
}

func folders(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // there are none before the first run
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}

// Find returns the run with that id, of whichever suite.
func Find(home state.Dir, id string) (*Run, error) {
	for _, parent := range folders(home.Path("runs")) {
		if dir := filepath.Join(parent, id); filepath.Base(dir) == id && slices.Contains(folders(parent), dir) {
			return Open(dir)
		}
	}
	return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
}

// line is where one trial lies in trials.jsonl. It is all that a reader keeps of each, so it is small.
type line struct {
	index, size int32
	offset      int64
}

// indexOf reads only the start of a line that is as a Writer makes them.
func indexOf(text []byte) (index int, err error) {
	rest, ours := bytes.CutPrefix(text, []byte(`{"index":`))
	digits, _, _ := bytes.Cut(rest[:min(len(rest), 10)], []byte(","))
	if index, err = strconv.Atoi(string(digits)); !ours || err != nil {
		var head struct {
			Index int `json:"index"`
		}
		err = json.Unmarshal(text, &head)
		index = head.Index
	}
	if err == nil && (index < 0 || index >= MaxTrials) {
		err = fmt.Errorf("no plan has a trial %d", index)
	}
	return index, err
}

// scan leaves out a last line that a kill cut short, and returns where the whole ones end.
func scan(file *os.File) (lines []line, end int64, err error) {
	scanner := bufio.NewScanner(io.NewSectionReader(file, 0, 1<<62))
	scanner.Buffer(make([]byte, 64<<10), MaxSize)
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		if at := bytes.IndexByte(data, '\n'); at >= 0 {
			return at + 1, data[:at+1], nil
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		index, err := indexOf(scanner.Bytes())
		if err != nil {
			return nil, 0, fmt.Errorf("%s:%d is damaged: %w", file.Name(), len(lines)+1, err)
		}
		lines = append(lines, line{int32(index), int32(len(scanner.Bytes())), end})
		end += int64(len(scanner.Bytes()))
	}
	if err := scanner.Err(); err != nil {
		return nil, 0, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return lines, end, nil
}

// Trials yields the trials by Index, and holds one in memory at a time. An error ends it.
func (r *Run) Trials() iter.Seq2[Trial, error] { return r.TrialsFrom(0) }

// TrialsFrom is Trials without those before an Index.
func (r *Run) TrialsFrom(first int) iter.Seq2[Trial, error] {
	return func(yield func(Trial, error) bool) {
		if err := r.eachTrial(first, func(trial Trial) bool { return yield(trial, nil) }); err != nil {
			yield(Trial{}, err)
		}
	}
}

func (r *Run) eachTrial(first int, visit func(Trial) bool) error {
	file, err := os.Open(filepath.Join(r.Dir, TrialsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	lines, _, err := scan(file)
	if err != nil {
		return err
	}
	lines = slices.DeleteFunc(lines, func(at line) bool { return int(at.index) < first })
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.index, b.index) })
	for _, at := range lines {
		var trial Trial
		if err := json.NewDecoder(io.NewSectionReader(file, at.offset, int64(at.size))).Decode(&trial); err != nil {
			return fmt.Errorf("trial %d in %s is damaged: %w", at.index, file.Name(), err)
		}
		if r.Version == 1 {
			trial.countCalls()
		}
		if !visit(trial) {
			break
		}
	}
	return nil
}
