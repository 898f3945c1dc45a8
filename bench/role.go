package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"strings"
)

// roleVariable holds, as JSON, the role of a copy of this program.
const roleVariable = "AXLE_BENCH_ROLE"

// A role is one side of a row, or a program that the side has spawned.
type role struct {
	settings
	Row, Side string
	Pinned    bool
	Program   string
	Args      []string
}

// A reply is what a side sends on descriptor 3: once when it is set up, and
// then for each byte on its standard input, which asks for a slice.
type reply struct {
	Sample           sample
	Failure, Skipped string
}

// programs are what a side can spawn, by name. A file adds to it in its init.
// A program runs until it fails or its side ends.
var programs = map[string]func(args []string) error{}

func (r role) command() (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	if r.BaselineDir != "" && r.Side == baselinePeer.name {
		cmd, r.Side, r.ProfileDir = baselineCommand(r.BaselineDir), ourName, ""
	}
	encoded, err := json.Marshal(r)
	cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded))
	return cmd, err
}

func runRole() error {
	var r role
	if err := json.Unmarshal([]byte(os.Getenv(roleVariable)), &r); err != nil {
		return fmt.Errorf("read $%s: %w", roleVariable, err)
	}
	if r.Program != "" {
		return r.runProgram()
	}
	row, _ := findRow(r.Row)
	for _, p := range row.sides() {
		if p.name == r.Side {
			return r.runSide(p.side)
		}
	}
	return fmt.Errorf("row %s has no side %s", r.Row, r.Side)
}

func (r role) runSide(s side) error {
	replies := json.NewEncoder(os.NewFile(3, "replies"))
	// If the parent has gone, so that sending fails, the next read ends this side.
	b := &bench{role: r, reply: func(m reply) { _ = replies.Encode(m) }}
	defer b.cleanUp()
	slice := s(b)

	stop, err := r.profile()
	if err != nil {
		return err
	}
	defer stop()
	b.reply(reply{})
	for request := make([]byte, 1); ; {
		if n, _ := os.Stdin.Read(request); n == 0 {
			return nil
		}
		measured := slice()
		if _, err := json.Marshal(measured); err != nil {
			return fmt.Errorf("a slice gave %+v: %w", measured, err)
		}
		b.reply(reply{Sample: measured})
	}
}

func (r role) runProgram() error {
	program, ok := programs[r.Program]
	if !ok {
		return fmt.Errorf("no program is named %s", r.Program)
	}
	stop, err := r.profile()
	if err != nil {
		return err
	}
	defer stop()
	ended := make(chan error, 2)
	go func() { ended <- program(r.Args) }()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()
	return <-ended
}

var unfitForFileName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// profile starts a CPU profile, if the run asks for them.
func (r role) profile() (stop func(), err error) {
	if r.ProfileDir == "" {
		return func() {}, nil
	}
	name := strings.Trim(unfitForFileName.ReplaceAllString(r.Row+" "+r.Side+" "+r.Program, "-"), "-")
	f, err := os.Create(filepath.Join(r.ProfileDir, name+".pprof"))
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		f.Close()
	}, pprof.StartCPUProfile(f)
}
