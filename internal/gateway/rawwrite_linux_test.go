package gateway

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func rawWritePair(t *testing.T) (writer *rawWriteConn, reader net.Conn) {
	t.Helper()
	// A small window makes the kernel take a part of a write.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4<<10) })
	}}
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	if reader, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	return withRawWrites(near).(*rawWriteConn), reader
}

func TestRawWritesLoseNothingWhenTheSocketFills(t *testing.T) {
	writer, reader := rawWritePair(t)
	if err := writer.SetWriteBuffer(4 << 10); err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	// Nothing reads yet, so a write is cut short and then waits.
	sent, err := 0, error(nil)
	for err == nil && sent+maxRawWrite < len(data) {
		_ = writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		var n int
		n, err = writer.Write(data[sent : sent+maxRawWrite-1])
		sent += n
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("after %d bytes to a peer that doesn't read: %v", sent, err)
	}
	_ = writer.SetWriteDeadline(time.Time{})
	sizes := []int{0, 1, maxRawWrite, maxRawWrite + 1, 1000}
	go func() {
		defer func() { _ = closeWrite(writer) }()
		for i, at := 0, sent; i < len(sizes); i++ {
			if n, err := writer.Write(data[at : at+sizes[i]]); n != sizes[i] || err != nil {
				return
			}
			at += sizes[i]
		}
	}()
	want := data[:sent+2*maxRawWrite+1002]
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes came, not the %d that were written, or others: %v", len(got), len(want), err)
	}
}

func TestRawWriteFailsOnAClosedConnection(t *testing.T) {
	writer, _ := rawWritePair(t)
	writer.Close()
	if n, err := writer.Write([]byte("late")); n != 0 || !errors.Is(err, net.ErrClosed) {
		t.Fatalf("wrote %d bytes, %v", n, err)
	}
}

func TestRawWriteReportsAReset(t *testing.T) {
	writer, reader := rawWritePair(t)
	reset(reader)
	reader.Close()
	var err error
	for tries := 0; err == nil && tries < 1000; tries++ {
		time.Sleep(time.Millisecond)
		_, err = writer.Write([]byte("late"))
	}
	if !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("got %v", err)
	}
}
