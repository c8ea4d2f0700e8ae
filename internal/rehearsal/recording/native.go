package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

const firstLine = `{"format":"sandpit-recording","version":1}` + "\n"

// Write stores the recording in Sandpit's format.
func (r *Recording) Write(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	if _, err := buffered.WriteString(firstLine); err != nil {
		return err
	}
	for _, entry := range r.Entries {
		if err := writeEntry(buffered, entry); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// writeEntry makes one call of out.Write.
func writeEntry(out io.Writer, entry Entry) error {
	if entry.HTTP != nil {
		entry.Call = nil
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(entry)
}

func (r *Recording) readNative(lines []document) error {
	return each(lines, func(line document) error {
		// Recordings may be joined end to end, so any line can be a first one.
		if detect(line.Value) == Native {
			if version, _ := line.Get("version").Int(); line.Get("version").Kind() != jsonvalue.Number {
				return errors.New(`the recording's version must be a number; write "version": 1`)
			} else if version != 1 {
				return fmt.Errorf("the recording has version %s, and this Sandpit reads version 1; upgrade Sandpit",
					line.Get("version"))
			}
			return nil
		}
		var entry Entry
		decoder := json.NewDecoder(bytes.NewReader(line.Bytes()))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&entry)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("%q can't be a %s", mismatch.Field, mismatch.Value)
		} else if err != nil {
			return fmt.Errorf("%s; mend or remove it", strings.TrimPrefix(err.Error(), "json: "))
		}
		r.Entries = append(r.Entries, entry)
		switch {
		case entry.HTTP != nil:
			return entry.HTTP.settle()
		case entry.Call != nil && entry.Call.Tool == "":
			return errors.New(`the call has no "tool"`)
		case entry.Call == nil && entry.Message == nil:
			return errors.New(`expected one of "http", "call" and "message"`)
		}
		return nil
	})
}

// settle checks an exchange from a file, and puts its headers in their stored form.
func (e *Exchange) settle() error {
	if !validURL(e.URL) {
		return errors.New("the request's url must be valid and absolute, like https://api.example.com/orders")
	}
	if e.Method = strings.ToUpper(strings.TrimSpace(e.Method)); e.Method == "" {
		return errors.New("the request has no method")
	}
	if e.Status != http.StatusSwitchingProtocols && (e.Status < 200 || e.Status > 999) {
		return fmt.Errorf("%d is not the status of an HTTP reply", e.Status)
	}
	e.Request.Header, e.Response.Header = storedHeader(e.Request.Header), storedHeader(e.Response.Header)
	return nil
}

// storedHeader copies the headers that still hold once the body is decoded and the connection gone.
func storedHeader(header http.Header) http.Header {
	var stored http.Header
	for name, values := range header {
		switch name = http.CanonicalHeaderKey(name); name {
		case "", "Content-Encoding", "Content-Length", "Content-Md5", "Content-Digest", "Digest", "Transfer-Encoding",
			"Connection", "Keep-Alive", "Proxy-Connection", "Trailer", "Host", "Alt-Svc":
		default:
			if stored == nil {
				stored = http.Header{}
			}
			if name[0] != ':' && len(values) > 0 {
				stored[name] = append(stored[name], values...)
			}
		}
	}
	return stored
}
