package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestCurlGetsTheFileWhileOthersHangUpHalfWay(t *testing.T) {
	leaktest.Check(t)
	curl := testserver.Program(t, "curl")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	want := make([]byte, 6<<20+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	path := filepath.Join(t.TempDir(), "file")
	must(os.WriteFile(path, want, 0o600))
	file, err := os.Open(path)
	must(err)
	defer file.Close()

	loop, err := axle.New(axle.Options{})
	must(err)
	listener, err := serve(loop, "127.0.0.1:0", file)
	must(err)
	address := listener.LocalAddr().String()
	stopped := make(chan error)
	go func() { stopped <- loop.Run(t.Context()) }()
	defer func() {
		loop.Stop()
		must(<-stopped)
		must(loop.Close())
	}()

	var got bytes.Buffer
	fetch := exec.CommandContext(t.Context(), curl, "-q", "--noproxy", "*", "-fsS", "--max-time", "60", "http://"+address+"/")
	fetch.Stdout, fetch.Stderr = &got, t.Output()
	must(fetch.Start())
	const request = "GET / HTTP/1.1\r\n\r\n"
	for _, c := range []struct{ send, read int }{{0, 0}, {5, 0}, {len(request), 0}, {len(request), 1}, {len(request), len(want) / 2}} {
		conn, err := net.Dial("tcp", address)
		must(err)
		_, err = io.WriteString(conn, request[:c.send])
		must(err)
		_, err = io.CopyN(io.Discard, conn, int64(c.read))
		must(err)
		must(conn.Close())
	}
	must(fetch.Wait())
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("curl got %d bytes, want the %d of the file", got.Len(), len(want))
	}
	for deadline := time.Now().Add(20 * time.Second); loop.Stats().Ports > 1; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d ports are left beside the listener", loop.Stats().Ports-1)
		}
	}
}
