package web

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/report/plain"
)

// A page of a journal ends at whichever comes first. It is found by offset, so its cost doesn't grow with the journal.
const pageEvents, pageBytes = 200, 4 << 20

// fromEnd asks for a journal's last page.
const fromEnd = -1

// journalPage is some events, and the offsets at which they start and end.
type journalPage struct {
	events     []journal.Event
	start, end int64
	more       bool
}

// readPage reads from the line at an offset or, if backwards, up to it.
func readPage(dir string, offset int64, backwards bool) (p journalPage, err error) {
	file, err := os.Open(filepath.Join(dir, journal.FileName))
	if err != nil {
		return p, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return p, err
	}
	if offset == fromEnd {
		offset, backwards = size, true
	} else if !startsLine(file, offset) {
		// From the middle of a line, an agent's text could pass for an event.
		return p, errNotFound
	}
	p.start = offset
	if backwards {
		if p.start, err = pageBefore(file, offset); err != nil {
			return p, err
		}
	}
	reader := journal.Reader{Dir: dir, Offset: p.start}
	for event, err := range reader.Events() {
		if err != nil {
			return p, err
		}
		if p.events = append(p.events, event); len(p.events) == pageEvents || reader.Offset-p.start >= pageBytes {
			p.more = reader.Offset < size
			break
		}
	}
	p.end = reader.Offset
	return p, nil
}

// placedEvent is an event and where its line starts.
type placedEvent struct {
	journal.Event
	offset int64
}

// readDenials returns a page of denials from the line at an offset on, and where the next page starts if there is one.
func readDenials(ctx context.Context, dir string, offset int64) (found []placedEvent, next int64, _ error) {
	file, err := os.Open(filepath.Join(dir, journal.FileName))
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	if !startsLine(file, offset) {
		return nil, 0, errNotFound
	}
	reader, size := journal.Reader{Dir: dir, Offset: offset}, int64(0)
	for event, err := range reader.Events() {
		if err != nil || ctx.Err() != nil {
			return nil, 0, err
		}
		if plain.Event(event).Denial {
			if len(found) == pageEvents || size >= pageBytes {
				return found, offset, nil
			}
			found, size = append(found, placedEvent{event, offset}), size+reader.Offset-offset
		}
		offset = reader.Offset
	}
	return found, 0, nil
}

func startsLine(file io.ReaderAt, offset int64) bool {
	var before [1]byte
	_, err := file.ReadAt(before[:], offset-1)
	return offset == 0 || err == nil && before[0] == '\n'
}

// pageBefore returns where the page that ends at an offset starts.
func pageBefore(file io.ReaderAt, end int64) (start int64, err error) {
	buffer, lines := make([]byte, 32<<10), 0
	for unread := max(end-1, 0); unread > 0; { // the last line break starts no line
		chunk := buffer[:min(unread, int64(len(buffer)))]
		unread -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, unread); err != nil {
			return 0, err
		}
		for i := len(chunk) - 1; i >= 0; i-- {
			if lines > 0 && end-unread-int64(i) > pageBytes {
				return start, nil
			}
			if chunk[i] == '\n' {
				if start, lines = unread+int64(i)+1, lines+1; lines == pageEvents {
					return start, nil
				}
			}
		}
	}
	return 0, nil
}
