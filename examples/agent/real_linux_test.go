package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/disk"
	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// runFakes runs the fake devices on a loop of their own, and returns the tank's path.
func runFakes(t *testing.T) string {
	loop := must(axle.New(axle.Options{}))
	serveTCP(loop, "127.0.0.1:502", "meter")
	servePump(loop, "far")
	far, path := drivertest.Terminal(t)
	// The far end of a pseudo-terminal fails while nobody has the near end open.
	near := must(os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0))
	must(port.Adopt(loop, far, serveTank, port.Options{}))
	var running sync.WaitGroup
	running.Go(func() { _ = loop.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		check(t, errors.Join(near.Close(), loop.Close()))
	})
	return path
}

func TestAgentRunsAgainstFakeDevices(t *testing.T) {
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	drivertest.Veth(ns)
	folder, tank := t.TempDir(), runFakes(t)
	files := disk.Dir(folder)
	save(t, files, `{"seconds": 0.02, "devices": [{"name": "meter", "network": "tcp", "address": "127.0.0.1:502", "unit": 1}]}`)

	r, w := must2(os.Pipe())
	defer r.Close()
	check(t, r.SetDeadline(time.Now().Add(time.Minute)))
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(run(folder, w), w.Close()) }()
	output, reported := bufio.NewReader(r), 0
	await := func(names ...string) {
		for _, name := range names {
			for want := fmt.Sprintln("stored", name, values[name]); ; {
				line, err := output.ReadString('\n')
				if err != nil {
					t.Fatalf("waiting for %s: %v", name, err)
				}
				reported++
				if line == want {
					break
				}
			}
		}
	}
	await("meter")

	save(t, files, `{"seconds": 0.1, "group": "`+group+`", "interface": "near", "devices": [
		{"name": "tank", "network": "serial", "address": "`+tank+`", "baud": 19200, "noParity": true, "unit": 1},
		{"name": "users", "command": ["echo", "3"]}]}`)
	check(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	await("tank", "pump", "users")

	check(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	reported += strings.Count(string(must(io.ReadAll(output))), "\n")
	check(t, <-ended)
	if all, _ := onDisk(t, files); len(all) != reported {
		t.Errorf("%d readings were reported, and %d are on the disk", reported, len(all))
	}
}

func must2[A, B any](a A, b B, err error) (A, B) { return a, must(b, err) }

func TestBadSettingsStopTheAgentWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"seconds": 1`:  "agent.json: unexpected EOF",
		`{"second": 1}`:  `unknown field "second"`,
		`{"seconds": 0}`: "seconds must be",
		`{"seconds": 1, "devices": [{"name": "x"}]}`: "needs a command",
	} {
		folder := t.TempDir()
		save(t, disk.Dir(folder), text)
		if err := run(folder, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestCommandThatHangsIsKilledAndReaped(t *testing.T) {
	loop := must(axle.New(axle.Options{}))
	defer loop.Close()
	pidFile := filepath.Join(t.TempDir(), "pid")
	coro.Spawn(loop, func(c *coro.Co) error {
		_, err := runCommand(c, []string{"sh", "-c", `echo $$ > "$0"; exec sleep 60`, pidFile})
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the command gave %v", err)
		}
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	check(t, loop.RunUntilIdle(ctx))
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(pidFile))))))
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the child is still there: %v", err)
	}
}
