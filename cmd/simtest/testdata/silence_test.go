package outside

import (
	"context"
	"fmt"
	"hash/maphash"
	"log"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"testing"
	"time"
	_ "unsafe" // for go:linkname

	"example.com/neighbour"
	"github.com/axle/axle/sim"
)

//go:linkname fastrand runtime.fastrand
func fastrand() uint32

var (
	drawnInInit  = rand.Uint64()
	seededInInit = maphash.MakeSeed()
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// process runs fn as the one process of a world.
func process(t *testing.T, o sim.Options, fn func(context.Context, *sim.Net)) {
	sim.Test(t, o, func(t *testing.T, w *sim.World) {
		w.Go("host", fn)
		must(0, w.Run(time.Minute))
	})
}

// TestReplayOfChance sends its chance into the digest, for AXLE_VERIFY.
func TestReplayOfChance(t *testing.T) {
	seen := map[any]bool{}
	process(t, sim.Options{Seed: 1, Runs: 3}, func(ctx context.Context, n *sim.Net) {
		draws := []any{fastrand(), fastrand(), maphash.MakeSeed(), maphash.MakeSeed()}
		for _, draw := range draws {
			if seen[draw] {
				t.Errorf("%v was drawn twice", draw)
			}
			seen[draw] = true
		}
		must(fmt.Fprint(must(n.DialContext(ctx, "udp", "host:9")), draws, drawnInInit, seededInInit))
	})
}

// scatter makes addresses differ between a seed in a sweep and the same seed alone.
func scatter() { garbage = make([]byte, os.Getpid()%100) }

func TestReplayOfManyChildrenAndClients(t *testing.T) {
	process(t, sim.Options{Seed: 1, Runs: 3}, func(ctx context.Context, n *sim.Net) {
		server := &http.Server{Handler: http.NotFoundHandler()}
		go server.Serve(must(n.Listen("tcp", ":80")))
		parent, cancel := context.WithCancel(ctx)
		for range 20 {
			scatter()
			must(n.DialContext(ctx, "tcp", "host:80"))
			child, stop := context.WithCancel(parent)
			conn := must(n.DialContext(ctx, "tcp", "host:80"))
			go func() {
				defer stop()
				<-child.Done()
				conn.Close()
			}()
		}
		time.Sleep(time.Second)
		cancel()
		time.Sleep(time.Second)
		server.Close()
	})
}

func TestReplayKeepsTheRulesOfMaps(t *testing.T) {
	process(t, sim.Options{Seed: 1}, func(context.Context, *sim.Net) {
		m, keys := map[any]int{math.NaN(): -1}, make([]*int, 2000)
		for i := range keys {
			keys[i] = new(int)
			m[keys[i]] = i
		}
		visits := map[int]int{}
		for _, i := range m {
			visits[i]++
			if i >= 0 {
				delete(m, keys[i^1])
			}
		}
		for i := 0; i < len(keys); i += 2 {
			if visits[i]+visits[i+1] != 1 || visits[-1] != 1 {
				t.Errorf("the pair at %d was visited %d and %d times, and NaN %d times", i, visits[i], visits[i+1], visits[-1])
			}
		}
	})
}

func TestLostUpdateInTheWorkspace(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1, Runs: 100}, func(t *testing.T, w *sim.World) {
		var c neighbour.Counter
		w.Go("host", func(context.Context, *sim.Net) { go c.Add(); go c.Add() })
		if err := w.Run(0); err != nil || c.Value != 2 {
			t.Error("the neighbour lost an update")
		}
	})
}

func TestEscape(t *testing.T) {
	folder := t.TempDir()
	opened := must(os.Create(filepath.Join(folder, "opened")))
	defer opened.Close()
	write := func(name string) error { return os.WriteFile(filepath.Join(folder, name), nil, 0o600) }
	for name, escape := range map[string]func(){
		"socket": func() { net.Listen("tcp", "127.0.0.1:0") },
		"file":   func() { go write("new") },
		"opened": func() { time.AfterFunc(time.Second, func() { opened.WriteString("x") }) },
		"signal": func() { signal.Notify(make(chan os.Signal, 1), os.Interrupt) },
		"read":   func() { fmt.Println(len(must(os.ReadFile(opened.Name())))) },
	} {
		t.Run(name, func(t *testing.T) { process(t, sim.Options{Seed: 5}, func(context.Context, *sim.Net) { escape() }) })
	}
	fmt.Println("files:", len(must(os.ReadDir(folder))), "bytes:", must(opened.Stat()).Size())
	t.Run("allowed", func(t *testing.T) {
		process(t, sim.Options{AllowRealIO: true}, func(context.Context, *sim.Net) { must(0, write("allowed")) })
	})
}

func TestExit(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 8}, func(t *testing.T, w *sim.World) {
		w.Go("host", func(ctx context.Context, _ *sim.Net) {
			<-ctx.Done()
			log.Fatal("the disk is gone")
		})
		must(0, w.Run(0))
		w.Crash("host")
	})
}

func TestStuck(t *testing.T) {
	process(t, sim.Options{Seed: 9}, func(context.Context, *sim.Net) {
		r, w, _ := os.Pipe()
		go w.WriteString("x")
		r.Read(make([]byte, 1))
	})
}
