package main

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startProxy(t *testing.T, target string) (address string) {
	loop, err := axle.New(axle.Options{})
	must(t, err)
	listener, err := serve(loop, "127.0.0.1:0", target)
	must(t, err)
	address = listener.LocalAddr().String()
	stopped := make(chan error)
	go func() { stopped <- loop.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; !errors.Is(err, context.Canceled) {
			t.Errorf("Run returned %v", err)
		}
		must(t, loop.Close())
	})
	return address
}

func TestPassesRedisBenchmarkToRedis(t *testing.T) {
	benchmark, cli := testserver.Program(t, "redis-benchmark"), testserver.Program(t, "redis-cli")
	redis := testserver.Redis(t)
	through := testserver.Port(startProxy(t, redis.Addr))
	out, err := exec.CommandContext(t.Context(), benchmark, "-h", "127.0.0.1", "-p", through,
		"-q", "-c", "20", "-n", "4000", "-d", "2000", "-t", "set,get,incr").CombinedOutput()
	if err != nil || strings.Count(string(out), "requests per second") != 3 {
		t.Fatalf("redis-benchmark: %v\n%s", err, out)
	}
	out, err = exec.CommandContext(t.Context(), cli, "-s", redis.Socket, "get", "counter:__rand_int__").Output()
	if err != nil || strings.TrimSpace(string(out)) != "4000" {
		t.Errorf("Redis counted %q increments (%v), want 4000", out, err)
	}
}

func TestMemoryStaysFlatWhileAGibibyteGoesToASlowReader(t *testing.T) {
	const pieces, pieceSize, allowed = 1024, 1 << 20, 16 << 20
	source, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer source.Close()
	reader, err := net.Dial("tcp", startProxy(t, source.Addr().String()))
	must(t, err)
	defer reader.Close()
	writer, err := source.Accept()
	must(t, err)

	piece, got := make([]byte, pieceSize), make([]byte, pieceSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(piece)
	want := crc32.ChecksumIEEE(piece)
	sent := make(chan error, 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	go func() {
		var err error
		for i := 0; i < pieces && err == nil; i++ {
			_, err = writer.Write(piece)
		}
		sent <- errors.Join(err, writer.Close())
	}()
	for i := range pieces {
		if i%256 == 0 {
			time.Sleep(100 * time.Millisecond) // long enough for the writer to get far ahead
		}
		_, err := io.ReadFull(reader, got)
		must(t, err)
		if crc32.ChecksumIEEE(got) != want {
			t.Fatalf("piece %d is damaged", i)
		}
	}
	runtime.ReadMemStats(&after)
	if _, err := reader.Read(got); !errors.Is(err, io.EOF) {
		t.Errorf("after the last piece the reader got %v", err)
	}
	must(t, <-sent)
	if grew := after.TotalAlloc - before.TotalAlloc; grew > allowed {
		t.Errorf("the process allocated %d MiB in all", grew>>20)
	}
}
