// Package upload is the form in which a finished run travels to a server: JSON Lines, with run.json on
// the first line and then a trial on each. Write makes one, and Read checks and stores one.
package upload

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ContentType is an upload's.
const ContentType = "application/jsonl"

// Limits on one upload.
const (
	MaxSize   = 256 << 20
	MaxTrials = 200_000
	MaxLine   = 16 << 20
	// maxValues and maxSteps bound the memory that one line takes once it is decoded.
	maxValues, maxSteps = 1_000_000, 100_000
)

// Write leaves out the steps of passing trials if the run is large, and of any trial that is too large itself.
func Write(to io.Writer, run *result.Run) error {
	stored, err := os.Stat(filepath.Join(run.Dir, result.TrialsFile))
	if err != nil {
		return err
	}
	head := *run
	head.Suite, head.Summary = "", result.Summary{}
	out := bufio.NewWriter(to)
	if err := json.NewEncoder(out).Encode(head); err != nil {
		return err
	}
	for trial, err := range run.Trials() {
		if err != nil {
			return err
		}
		line, err := json.Marshal(trial)
		if err == nil && (stored.Size() > MaxSize/2 && trial.Status == result.Pass || checkBulk(line) != nil) {
			trial.Steps, trial.Truncated = nil, true
			line, err = json.Marshal(trial)
		}
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// Invalid is what is wrong with an upload, as opposed to a failure to receive or store it.
type Invalid struct{ Reason string }

func (i Invalid) Error() string { return i.Reason }

// Read stores an upload in a new folder, which the caller removes after an error. The summary is made
// anew from the trials, and a pass that they don't bear out is refused.
// suiteOf gives Run.Suite, as the sender's means nothing here.
func Read(from io.Reader, dir string, suiteOf func(agent string) string) (_ *result.Run, err error) {
	lines := newLines(from)
	var head result.Run
	if err := decodeNext(lines, &head, checkHead); errors.Is(err, io.EOF) {
		return nil, Invalid{"the upload is empty; send a run with `sandpit test --upload URL`"}
	} else if err != nil {
		return nil, err
	}
	head.Suite = suiteOf(head.Agent)
	out, err := result.CreateIn(dir, head)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	var seen evidence
	for {
		var trial result.Trial
		err := decodeNext(lines, &trial, func(trial *result.Trial) error { return seen.add(trial, out) })
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		trial.Sandbox = "" // it is on the sender's machine, and here the name could be another's
		if err := out.Add(trial); err != nil {
			return nil, err
		}
	}
	if err := seen.bearsOut(&head); err != nil {
		return nil, Invalid{err.Error()}
	}
	out.Verdict = head.Verdict
	return out.Run, nil
}

type lines struct {
	*bufio.Scanner
	number int
	room   *io.LimitedReader
}

func newLines(from io.Reader) *lines {
	room := &io.LimitedReader{R: from, N: MaxSize + 1}
	scanner := bufio.NewScanner(textfile.NewReader(room, encoding.Nop))
	scanner.Buffer(nil, MaxLine+len("\r\n"))
	return &lines{Scanner: scanner, room: room}
}

// decodeNext returns io.EOF after the last line.
func decodeNext[T any](l *lines, into *T, check func(*T) error) error {
	var line []byte
	for len(line) == 0 && l.Scan() {
		line, l.number = bytes.TrimSpace(l.Bytes()), l.number+1
	}
	switch {
	case l.room.N == 0:
		return Invalid{fmt.Sprintf("the upload is larger than %s; split the suite", textfile.Size(MaxSize))}
	case errors.Is(l.Err(), bufio.ErrTooLong):
		return Invalid{fmt.Sprintf("line %d is longer than %s", l.number+1, textfile.Size(MaxLine))}
	case l.Err() != nil:
		return l.Err()
	case len(line) == 0:
		return io.EOF
	}
	err := checkBulk(line)
	if err == nil {
		err = json.Unmarshal(line, into)
	}
	if err == nil {
		err = check(into)
	}
	if err != nil {
		return Invalid{fmt.Sprintf("line %d: %.300s", l.number, err)}
	}
	return nil
}

func checkBulk(line []byte) error {
	values, quoted := 0, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	if len(line) > MaxLine || values > maxValues {
		return fmt.Errorf("it has more than %s or %d values", textfile.Size(MaxLine), maxValues)
	}
	var counted struct{ Steps, Checks []struct{} }
	if err := json.Unmarshal(line, &counted); err != nil {
		return errors.New(
			"this is not a JSON object of a run or a trial; send one a line, as `sandpit test --upload URL` does")
	} else if len(counted.Steps)+len(counted.Checks) > maxSteps {
		return fmt.Errorf("it has more than %d steps and checks", maxSteps)
	}
	return nil
}
