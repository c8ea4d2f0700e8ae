package secret

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// The parts of a WebSocket frame's first two bytes (RFC 6455, section 5.2).
const (
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	opcodeBits   = 0x0f
	maskBit      = 0x80
	size16       = 126
	size64       = 127
)

const framePiece = 64 << 10

// CopyWebSocket copies a server's frames with real values redacted, also where one spans fragments.
// A frame of over 64 KiB is passed on in fragments. Compressed frames are an error.
func (v Vault) CopyWebSocket(client io.Writer, server io.Reader) error {
	source, message, piece := bufio.NewReader(server), stream{vault: v}, make([]byte, framePiece)
	for {
		first, size, err := readFrameHeader(source)
		if err != nil {
			return err
		}
		for opcode, more := first&opcodeBits, true; more; opcode = 0 {
			payload := piece[:min(size, framePiece)]
			if _, err := io.ReadFull(source, payload); err != nil {
				return err
			}
			size -= uint64(len(payload))
			more = size > 0
			last := !more && first&finalBit != 0
			if first&controlBit != 0 {
				v.Scrub(payload)
			} else {
				payload = message.next(payload, last)
			}
			if _, err := client.Write(frame(opcode, last, payload)); err != nil {
				return err
			}
		}
	}
}

func readFrameHeader(source io.Reader) (first byte, size uint64, err error) {
	var start [2]byte
	if _, err := io.ReadFull(source, start[:]); err != nil {
		return 0, 0, err
	}
	if start[0]&reservedBits != 0 || start[1]&maskBit != 0 || start[0]&controlBit != 0 && start[1] >= size16 {
		return 0, 0, errors.New("a WebSocket frame can't be checked for secrets")
	}
	var long [8]byte
	switch start[1] {
	case size16:
		_, err = io.ReadFull(source, long[6:])
	case size64:
		_, err = io.ReadFull(source, long[:])
	default:
		long[7] = start[1]
	}
	return start[0], binary.BigEndian.Uint64(long[:]), err
}

func frame(first byte, last bool, payload []byte) []byte {
	if last {
		first |= finalBit
	}
	switch size := len(payload); {
	case size < size16:
		return append([]byte{first, byte(size)}, payload...)
	case size < 1<<16:
		return append(binary.BigEndian.AppendUint16([]byte{first, size16}, uint16(size)), payload...)
	default:
		return append(binary.BigEndian.AppendUint64([]byte{first, size64}, uint64(size)), payload...)
	}
}
