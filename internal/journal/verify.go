package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Status is the result of Verify.
type Status string

const (
	Intact      Status = "intact"
	Interrupted Status = "interrupted" // valid so far, but its writer never signed the end
	Altered     Status = "altered"
)

// Integrity says whether a journal can be trusted, and how far.
type Integrity struct {
	Status Status `json:"status"`
	Events int64  `json:"events"`
	Signed int64  `json:"signed"`
	Reason string `json:"reason,omitempty"`
}

// alteration is a break in the chain, as opposed to a failure to read it.
type alteration string

func (a alteration) Error() string { return string(a) }

// chain checks lines one after another.
type chain struct {
	end   head
	lines int64
	torn  bool // the last line was no event, which only a recovery may follow
}

func (c *chain) follow(r io.Reader, afterLine func()) error {
	for line, err := range lines(r) {
		if errors.Is(err, errLongLine) {
			return alteration(fmt.Sprintf("line %d is longer than any event", c.lines+1))
		}
		if err == nil {
			err = c.add(line)
		}
		if err != nil {
			return err
		}
		afterLine()
	}
	return nil
}

func (c *chain) add(line rawLine) error {
	c.lines++
	var event Event
	parsed := json.Unmarshal(line.text, &event) == nil
	switch {
	case c.torn && parsed && event.Kind != KindRecovered:
		return alteration(fmt.Sprintf("line %d is not an event", c.lines-1))
	case !parsed:
	case event.Seq != c.end.Seq+1:
		return alteration(fmt.Sprintf("line %d holds event %d where %d belongs", c.lines, event.Seq, c.end.Seq+1))
	case event.Prev != c.end.Hash:
		return alteration(fmt.Sprintf("line %d doesn't match the line before it", c.lines))
	default:
		c.end.Seq++
	}
	c.torn, c.end.Hash, c.end.Size = !parsed, hashLine(line.text), c.end.Size+line.size()
	return nil
}

// Verify checks the journal in dir against its signed head. It may run beside a writer.
func Verify(dir string, signer Signer) (Integrity, error) {
	signed, err := signer.readHead(dir)
	if errors.Is(err, errBadHead) {
		return Integrity{Status: Altered, Reason: err.Error()}, nil
	} else if err != nil {
		return Integrity{}, err
	}
	file, err := os.Open(filepath.Join(dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return Integrity{Status: Altered, Signed: signed.Seq, Reason: "the journal is missing"}, nil
	} else if err != nil {
		return Integrity{}, err
	}
	defer file.Close()

	var seen chain
	reachedHead := signed.Size == 0
	err = seen.follow(file, func() {
		reachedHead = reachedHead || seen.end.Hash == signed.Hash && seen.end.Size == signed.Size
	})
	verdict := Integrity{Status: Altered, Events: seen.end.Seq, Signed: signed.Seq}
	broken, isAltered := errors.AsType[alteration](err)
	switch {
	case isAltered:
		verdict.Reason = string(broken)
	case err != nil:
		return Integrity{}, err
	case seen.end.Seq < signed.Seq:
		verdict.Reason = fmt.Sprintf("it was cut: %d events were signed and %d are left", signed.Seq, seen.end.Seq)
	case !reachedHead:
		verdict.Reason = fmt.Sprintf("event %d is not the one that was signed", signed.Seq)
	case !signed.Closed:
		verdict.Status, verdict.Reason = Interrupted,
			fmt.Sprintf("its writer has not signed the end; signed up to event %d", signed.Seq)
	case seen.end.Size == signed.Size:
		verdict.Status = Intact
	default:
		if now, err := signer.readHead(dir); err == nil && now != signed { // a writer opened it meanwhile
			return Verify(dir, signer)
		}
		verdict.Reason = "lines were added after it was closed"
	}
	return verdict, nil
}
