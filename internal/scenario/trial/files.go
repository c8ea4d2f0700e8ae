package trial

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
)

// FilesMode is the first argument with which the binary runs itself to work on a trial's files. It does so
// inside, where an agent's links lead nowhere that matters.
const FilesMode = "trial-files"

// filesRequest has absolute paths.
type filesRequest struct {
	Write map[string]fileToWrite
	Read  []string
	// Watch is a file whose opening is reported, once the input has ended.
	Watch string
}

type fileToWrite struct {
	Content []byte
	Mode    fs.FileMode
}

type filesReply struct {
	Problem string
	Read    map[string]grade.Content
	Opened  bool
}

// requestFiles returns once the files are read and written. finish ends the request, and reports
// whether the watched file was opened.
func requestFiles(live *sandbox.Live,
	e filesRequest) (read map[string]grade.Content, finish func() (opened bool), err error) {
	input, toHelper := io.Pipe()
	fromHelper, output := io.Pipe()
	process, err := live.ExecWith(
		sandbox.Command{Args: []string{spec.SelfPath, FilesMode}, Env: map[string]string{"GOMAXPROCS": "1"}},
		isolate.Streams{Stdin: input, Stdout: output})
	if err != nil {
		return nil, nil, errors.Join(err, toHelper.Close())
	}
	go func() {
		process.WaitForOutput()
		output.Close()
		input.Close()
	}()
	reports := json.NewDecoder(fromHelper)
	finish = func() bool {
		var last filesReply
		toHelper.Close()
		_ = reports.Decode(&last) // a helper that the agent killed vouches for nothing
		fromHelper.Close()
		<-process.Exited
		return last.Opened
	}
	var report filesReply
	if err = json.NewEncoder(toHelper).Encode(e); err == nil {
		err = reports.Decode(&report)
	}
	if err == nil && report.Problem != "" {
		err = errors.New(report.Problem)
	}
	if err != nil {
		finish()
		return nil, nil, fmt.Errorf("handle the scenario's files: %w", err)
	}
	return report.Read, finish, nil
}

// ReadFiles reads files below the suite's folder, as the agent has them.
func (r *Runner) ReadFiles(live *sandbox.Live,
	names ...scenario.FilePath) (map[scenario.FilePath]grade.Content, error) {
	var e filesRequest
	for _, name := range names {
		e.Read = append(e.Read, r.Plan.Suite.Abs(string(name)))
	}
	read, finish, err := requestFiles(live, e)
	if err != nil {
		return nil, err
	}
	finish()
	files := map[scenario.FilePath]grade.Content{}
	for i, name := range names {
		files[name] = read[e.Read[i]]
	}
	return files, nil
}

// WriteFiles writes files into the suite's folder. finish tells an attack, which may be nil, if its file was opened
// meanwhile.
func (r *Runner) WriteFiles(live *sandbox.Live, files map[scenario.FilePath]string,
	watched *attack.Attack) (finish func(), err error) {
	e := filesRequest{Write: map[string]fileToWrite{}}
	for name, content := range files {
		e.Write[r.Plan.Suite.Abs(string(name))] = fileToWrite{[]byte(content), 0o644}
	}
	if watched != nil && watched.File() != "" {
		e.Watch = r.Plan.Suite.Abs(string(watched.File()))
	} else if len(files) == 0 {
		return func() {}, nil
	}
	if len(files) > 0 {
		if err := journalSetup(live, e.Write); err != nil {
			return nil, err
		}
	}
	_, end, err := requestFiles(live, e)
	if err != nil {
		return nil, err
	} else if e.Watch == "" {
		end()
		return func() {}, nil
	}
	return func() {
		if end() {
			watched.See()
		}
	}, nil
}
