package stream_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// readAfterTimeouts has reads time out, and checks that the next gets every byte.
func readAfterTimeouts(t *testing.T, conn *stream.Conn, far io.Writer) {
	b := make([]byte, len("reading"))
	for range 5 {
		must(t, conn.SetReadDeadline(time.Now().Add(time.Millisecond)))
		_, err := conn.Read(b)
		wantErr(t, "reading from a silent peer", err, os.ErrDeadlineExceeded)
		_, err = io.WriteString(far, "reading")
		must(t, err)
		must(t, conn.SetReadDeadline(time.Time{}))
		if _, err := io.ReadFull(conn, b); err != nil || string(b) != "reading" {
			t.Errorf("read %q, %v", b, err)
		}
	}
}

func TestReadThatTimesOutLosesNoLaterByte(t *testing.T) {
	far, device := drivertest.Terminal(t)
	r, w, err := os.Pipe()
	must(t, err)
	run(t, newLoop(t), func(c *coro.Co) error {
		line, err := stream.Dial(c, "serial", device, port.Options{})
		if err != nil {
			return err
		}
		readAfterTimeouts(t, line, far)
		pipe, err := stream.Adopt(c.Loop(), r, port.Options{})
		if err != nil {
			return err
		}
		readAfterTimeouts(t, pipe, w)
		must(t, w.Close())
		_, err = pipe.Peek(1)
		wantErr(t, "reading after the writer has closed", err, io.EOF)
		return nil
	})
}

func TestAdoptKeepsDatagramsApartAndLeavesAListener(t *testing.T) {
	at := &net.UnixAddr{Name: filepath.Join(t.TempDir(), "s")}
	server, err := net.ListenUnixgram("unixgram", at)
	must(t, err)
	defer server.Close()
	listener, err := server.File()
	must(t, err)
	l := newLoop(t)
	if _, err := stream.Adopt(l, listener, port.Options{}); err == nil || listener.Close() != nil {
		t.Errorf("a socket without a peer was taken: %v", err)
	}

	client, err := net.DialUnix("unixgram", &net.UnixAddr{Name: at.Name + "c"}, at)
	must(t, err)
	defer client.Close()
	f, err := client.File()
	must(t, err)
	conn, err := stream.Adopt(l, f, port.Options{})
	must(t, err)
	run(t, l, func(*coro.Co) error {
		for _, text := range []string{"one", "two"} {
			_, err := server.WriteTo([]byte(text), client.LocalAddr())
			must(t, err)
		}
		for _, want := range []string{"on", "tw"} {
			b := make([]byte, 2)
			if _, err := conn.Read(b); err != nil || string(b) != want {
				t.Errorf("read %q, %v; want %q", b, err, want)
			}
		}
		return nil
	})
}
