package mask

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	chunkSize = 256 << 10
	maxRecord = 128 << 20 // one row, line or paragraph
)

// cell is one value of a record. A visitor may change the value.
type cell struct {
	field *field
	value string
	// binary marks bytes that aren't text.
	binary bool
}

// visitor is given each record: a row, or the scalars of one JSON object.
type visitor func(record []cell)

// pass is one reading of the input. Surveying, learning, masking and searching are all passes, so a
// format has one walk for all of them.
type pass struct {
	ctx      context.Context
	workers  int
	visitor  func() visitor // makes one for each goroutine
	advanced func(bytes int)
	note     func(text string)
	// surveying is set in the first pass, in which a source declares its columns and foreign keys.
	surveying bool
}

// source is a file or database.
type source interface {
	// walk visits every record. With a path, it writes the changed records there in its own format.
	walk(p *pass, output string) error
	// at is the same source, read from what walk wrote.
	at(path string) source
	name() string
}

// fileSource is a source that is one file.
type fileSource interface{ file() string }

// chunk is some whole records, with what their format must know to read them.
type chunk[T any] struct {
	text   string
	line   int // of its start
	part   T
	result chan chunkResult
}

type chunkResult struct {
	text []byte
	err  error
}

// cutter says how much of the text at hand makes the next chunk, or 0 to ask for more.
type cutter[T any] func(text string, last bool) (end int, part T)

// stream cuts in into chunks, has the workers rewrite them, and writes the results in order.
// out may be nil.
func stream[T any](p *pass, in io.Reader, out io.Writer, cut cutter[T],
	rewrite func(chunk[T], visitor) ([]byte, error)) error {
	ctx, cancel := context.WithCancelCause(p.ctx)
	defer cancel(nil)
	work, ordered := make(chan chunk[T]), make(chan chunk[T], 2*p.workers)
	var running sync.WaitGroup
	for range p.workers {
		running.Go(func() {
			visit := p.visitor()
			for c := range work {
				text, err := rewrite(c, visit)
				c.result <- chunkResult{text, err}
			}
		})
	}
	running.Go(func() {
		for c := range ordered {
			result := <-c.result
			if result.err == nil && out != nil && ctx.Err() == nil {
				_, result.err = out.Write(result.text)
			}
			if result.err != nil {
				cancel(result.err)
			}
			p.advanced(len(c.text))
		}
	})
	err := readChunks(ctx, in, cut, func(c chunk[T]) { ordered <- c; work <- c })
	close(work)
	close(ordered)
	running.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func readChunks[T any](ctx context.Context, in io.Reader, cut cutter[T], send func(chunk[T])) error {
	reader, pending, line := bufio.NewReader(in), "", 1
	for last := false; !last && ctx.Err() == nil; {
		if len(pending) > maxRecord {
			return fmt.Errorf("line %d: one record is larger than the limit of %s; look for a quote that never closes",
				line, textfile.Size(maxRecord))
		}
		var text strings.Builder
		want := max(chunkSize, len(pending))
		text.Grow(len(pending) + want)
		text.WriteString(pending)
		_, err := io.CopyN(&text, reader, int64(want))
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return err
		}
		for pending = text.String(); pending != ""; {
			end, part := cut(pending, last)
			if end == 0 {
				break
			}
			send(chunk[T]{pending[:end], line, part, make(chan chunkResult, 1)})
			line, pending = line+strings.Count(pending[:end], "\n"), pending[end:]
		}
	}
	return nil
}

// wholeLines cuts after the last line break.
func wholeLines(text string, last bool) (int, struct{}) {
	if last {
		return len(text), struct{}{}
	}
	return strings.LastIndexByte(text, '\n') + 1, struct{}{}
}

// wholeParagraphs cuts after the last blank line, where the text has one.
func wholeParagraphs(text string, last bool) (int, struct{}) {
	if end := max(strings.LastIndex(text, "\n\n")+2, strings.LastIndex(text, "\n\r\n")+3); end > 2 && !last {
		return end, struct{}{}
	}
	return wholeLines(text, last)
}
