package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

// FramesType is the Content-Type of AWS's binary event stream.
const FramesType = "application/vnd.amazon.eventstream"

// IsFrames reports whether a Content-Type is FramesType.
func IsFrames(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), FramesType)
}

// Frames splits AWS's event stream, written in any pieces, and hands on each event. It stops at one that is
// damaged or larger than Limit.
type Frames struct {
	Handle func(kind string, payload []byte)
	Limit  int

	held    []byte
	stopped bool
}

// Write never fails.
func (f *Frames) Write(p []byte) (int, error) {
	if !f.stopped {
		f.held = append(f.held, p...)
	}
	for !f.stopped && len(f.held) >= 4 {
		size := int(binary.BigEndian.Uint32(f.held))
		if f.stopped = size < 0 || size > f.Limit; f.stopped || len(f.held) < size {
			break
		}
		message, err := eventstream.NewDecoder().Decode(bytes.NewReader(f.held[:size]), nil)
		if f.held, f.stopped = f.held[size:], err != nil; err == nil {
			kind, _ := message.Headers.Get(":event-type").(eventstream.StringValue)
			f.Handle(string(kind), message.Payload)
		}
	}
	return len(p), nil
}

// WriteFrame writes one event whose payload is JSON.
func WriteFrame(w io.Writer, kind string, payload []byte) error {
	return eventstream.NewEncoder().Encode(w, eventstream.Message{Payload: payload, Headers: eventstream.Headers{
		{Name: ":event-type", Value: eventstream.StringValue(kind)},
		{Name: ":content-type", Value: eventstream.StringValue("application/json")},
		{Name: ":message-type", Value: eventstream.StringValue("event")},
	}})
}
