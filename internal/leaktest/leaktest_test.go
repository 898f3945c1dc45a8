package leaktest

import (
	"io"
	"iter"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) { Main(m) }

func wantLeak(t *testing.T, s snapshot, text string) {
	t.Helper()
	if err := s.verify(10 * time.Millisecond); err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("verify = %v, want a report with %q", err, text)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestBlockedGoroutineIsReportedWithItsStack(t *testing.T) {
	Check(t)
	s := begin()
	release := make(chan struct{})
	defer close(release)
	go func() { <-release }()
	wantLeak(t, s, t.Name()+".func1")
}

func TestSuspendedCoroutineIsReported(t *testing.T) {
	Check(t)
	s := begin()
	next, stop := iter.Pull(func(yield func(int) bool) { yield(1) })
	defer stop()
	next()
	wantLeak(t, s, "1 goroutines")
}

func TestOpenSocketIsReported(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("descriptors are listed on Linux only")
	}
	Check(t)
	s := begin()
	listen(t)
	wantLeak(t, s, "socket:[")
}

func TestGoroutineOnItsWayOutIsAwaited(t *testing.T) {
	Check(t)
	go time.Sleep(30 * time.Millisecond)
}

func TestSignalWatcherIsNoLeak(t *testing.T) {
	Check(t)
	c := make(chan os.Signal, 1)
	signal.Notify(c, os.Interrupt)
	signal.Stop(c)
}

func TestPooledSplicePipeIsNoLeak(t *testing.T) {
	Check(t)
	l := listen(t)
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_ = client.Close()
	if _, err := io.Copy(server, server); err != nil {
		t.Fatal(err)
	}
}
