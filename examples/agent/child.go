package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// runCommand returns the number that a command prints. One that takes longer than
// the timeout is killed, as is one whose poll is cancelled.
func runCommand(c *coro.Co, command []string) (int, error) {
	cmd := exec.Command(command[0], command[1:]...)
	output, err := startWithPipe(c.Loop(), cmd)
	if err != nil {
		return 0, err
	}
	defer output.Close()
	defer func() { _ = cmd.Process.Kill() }() // It fails if the child has ended.

	// Wait blocks, and must run to its end whatever becomes of this coroutine.
	exited := coro.NewChan[error](1)
	axle.Offload(c.Loop(),
		func(context.Context) (struct{}, error) { return struct{}{}, cmd.Wait() },
		func(_ struct{}, err error) { _ = exited.TrySend(err) }) // It has room for one.

	var text []byte
	err = c.Within(timeout, func() (err error) {
		text, err = io.ReadAll(io.LimitReader(output, 1024))
		if err != nil {
			return err
		}
		status, err := exited.Receive(c)
		return cmp.Or(err, status)
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", command[0], err)
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// startWithPipe starts a command, and returns its output as a stream on the loop.
func startWithPipe(loop *axle.Loop, cmd *exec.Cmd) (*stream.Conn, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close() // The child has its own copy, and the output ends when that is closed.
	output, err := stream.Adopt(loop, r, port.Options{})
	if err != nil {
		r.Close()
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = w, os.Stderr
	if err := cmd.Start(); err != nil {
		output.Close()
		return nil, err
	}
	return output, nil
}
